//! What makes a point worth trying: a sum of logarithms, one term for each concern.
//!
//! The objective's term is multiplied by the chance of meeting each outcome constraint, by the
//! chance of success and by any penaliser, so in logarithms they simply add.

mod average;
mod hypervolume;
mod knowledge;
mod penalty;
mod pointwise;
mod preference;
mod qei;
mod restless;
mod scalarize;
mod scores;
mod spacing;
#[cfg(test)]
mod tests;
mod thompson;

use hypervolume::Hypervolume;
use pointwise::Pointwise;
pub use scalarize::Scalarized;
use scores::log_improvement;
pub use spacing::Spacing;

use crate::math::pareto;
use crate::plan::Plan;
use crate::space::Surface;
use crate::strategy::Acquisition;
use crate::surrogate::{Outlook, Surrogate};

/// The power of the chance of success. A failure teaches less than a poor result, so it is worth
/// avoiding by more than its odds.
const CAUTION: f64 = 3.0;
/// Fitted noise errs low while results are few, so expected improvement reckons with this much more.
const NOISE_WARINESS: f64 = 2.0;

/// One logarithm in the sum.
pub trait Term {
    /// Adds its value at each row of `features`.
    fn add_values(&mut self, features: &[f64], totals: &mut [f64]);
    /// Returns its value, and adds its gradient.
    fn add_gradient(&mut self, features: &[f64], gradient: &mut [f64]) -> f64;
}

pub struct Sum<'a>(pub Vec<Box<dyn Term + 'a>>);

impl Surface for Sum<'_> {
    fn values(&mut self, features: &[f64], out: &mut [f64]) {
        out.fill(0.0);
        self.0.iter_mut().for_each(|term| term.add_values(features, out));
        out.iter_mut().filter(|value| value.is_nan()).for_each(|value| *value = f64::NEG_INFINITY);
    }

    fn value_and_gradient(&mut self, features: &[f64], gradient: &mut [f64]) -> f64 {
        gradient.fill(0.0);
        self.0
            .iter_mut()
            .map(|term| term.add_gradient(features, gradient))
            .sum::<f64>()
            .max(f64::NEG_INFINITY)
    }
}

/// What the next point is chosen by.
pub struct Aim<'a> {
    pub outlook: &'a Outlook<'a>,
    pub plan: &'a Plan,
    /// Stands in for the objectives, where the acquisition needs one number to be made larger.
    pub scalarized: Option<&'a Scalarized>,
    /// Pending points that the models have not been conditioned on.
    pub penalized: &'a [Vec<f64>],
    /// The share of the budget that is spent.
    pub progress: f64,
}

impl<'a> Aim<'a> {
    pub fn acquisition(&self) -> Sum<'a> {
        let mut terms = self.objective_terms();
        terms.extend(self.chances());
        terms.extend(self.penalizers());
        if self.plan.is_guided {
            terms.push(Box::new(preference::Preference::new(self.outlook)));
            terms.extend(
                Spacing::new(self.outlook).map(|spacing| Box::new(spacing) as Box<dyn Term>),
            );
        }

        Sum(terms)
    }

    fn penalizers(&self) -> Option<Box<dyn Term + 'a>> {
        self.penalized.first()?;
        Some(Box::new(match self.single() {
            Some((surrogate, best)) => penalty::Penalizers::new(surrogate, best, self.penalized),
            None => penalty::Penalizers::at_a_distance(self.penalized),
        }))
    }

    /// Each constrained metric that has a model, with the least and greatest value that it may take.
    fn limits(&self) -> Vec<(&'a Surrogate, f64, f64)> {
        let Outlook { problem, metrics, .. } = self.outlook;
        let limits = problem.limits().iter().filter_map(|limit| {
            let ends = [limit.low, limit.high].map(|end| problem.sign(limit.metric) * end);
            Some((metrics[limit.metric].as_ref()?, ends[0].min(ends[1]), ends[0].max(ends[1])))
        });
        limits.collect()
    }

    /// The chances of meeting each outcome constraint, and of not failing.
    pub fn chances(&self) -> Vec<Box<dyn Term + 'a>> {
        let within = |(surrogate, low, high): (&'a Surrogate, f64, f64)| {
            Pointwise::boxed(surrogate, |fit| {
                let (low, high) = (fit.warp.forward(low), fit.warp.forward(high));
                move |belief| scores::log_within(belief, low, high)
            })
        };
        self.limits().into_iter().map(within).chain(self.successes()).collect()
    }

    fn successes(&self) -> Vec<Box<dyn Term + 'a>> {
        let succeeds = self.outlook.success.iter().map(|surrogate| {
            Pointwise::boxed(surrogate, |fit| {
                let (edge, noise) = (fit.warp.forward(0.0), fit.posterior.learned_noise());
                move |belief| scores::log_measured_above(belief, edge, noise) * CAUTION
            })
        });
        succeeds.collect()
    }

    /// The one model to make larger and its best feasible value, where there are such.
    pub fn single(&self) -> Option<(&'a Surrogate, f64)> {
        let outlook = self.outlook;
        match (self.scalarized, &outlook.objectives[..]) {
            (Some(scalarized), _) => Some((&scalarized.surrogate, scalarized.best?)),
            (None, &[only]) if outlook.problem.objectives()[only].target.is_none() => {
                let best =
                    outlook.feasible().map(|standing| standing.utilities[0]).reduce(f64::max)?;
                Some((outlook.metrics[only].as_ref()?, best))
            }
            _ => None,
        }
    }

    /// None while nothing is feasible: then the chances alone lead the search.
    fn objective_terms(&self) -> Vec<Box<dyn Term + 'a>> {
        let outlook = self.outlook;
        let xi = self.plan.xi + if self.plan.is_guided { restless::margin(outlook) } else { 0.0 };
        if self.plan.acquisition.value == Acquisition::Variance {
            let surrogates = outlook.objectives.iter().filter_map(|&j| outlook.metrics[j].as_ref());
            return surrogates
                .map(|surrogate| Pointwise::boxed(surrogate, |_| scores::log_sd))
                .collect();
        }
        let Some((surrogate, best)) = self.single() else {
            let utilities: Vec<Vec<f64>> =
                outlook.feasible().map(|standing| standing.utilities.clone()).collect();
            if utilities.is_empty() || outlook.objectives.is_empty() {
                return Vec::new();
            }
            let front = pareto::front_points(&utilities);
            return vec![Box::new(Hypervolume::new(outlook, &front))];
        };
        let can_fail = outlook.success.is_some();
        let kappa = self.plan.kappa.0 + self.progress * (self.plan.kappa.1 - self.plan.kappa.0);
        vec![match self.plan.acquisition.value {
            Acquisition::Pi => Pointwise::boxed(surrogate, |fit| {
                let level = fit.warp.forward(best) + xi;
                move |belief| scores::log_within(belief, level, f64::INFINITY)
            }),
            Acquisition::Ucb => Pointwise::boxed(surrogate, |fit| {
                let level = fit.warp.forward(best);
                move |belief| scores::log_upper_bound(belief, level, kappa)
            }),
            _ => Pointwise::boxed(surrogate, |fit| {
                let (level, noise) = (fit.warp.forward(best) + xi, fit.noise * NOISE_WARINESS);
                move |belief| {
                    let scored =
                        log_improvement(belief, level) + scores::log_worth_measuring(belief, noise);
                    if can_fail { scores::with_fat_tail(scored) } else { scored }
                }
            }),
        }]
    }
}
