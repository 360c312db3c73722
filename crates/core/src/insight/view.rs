//! One metric's model, with the way between its scale and the user's units.
//!
//! Members of an ensemble each have their own warp. Their beliefs are pooled on the first one's scale.

use super::Interval;
use crate::gp::{Extent, FittedGp, Gaussian, GpPrior, OutcomeTransform};
use crate::model::{Ensemble, FantasyModels};
use crate::numerics::normal::cdf;

pub struct View<'a> {
    pub metric: usize,
    pub ensemble: &'a Ensemble,
    /// The trials that it was fitted to, in its own order.
    pub trials: &'a [u64],
    /// The noise variance of a typical result, on the model's scale.
    pub noise: f64,
    /// Half of a 95 % interval, in standard deviations, for a result that the hyperparameters were fitted to.
    pub fitted_reach: f64,
    /// The same for a new result.
    pub reach: f64,
    sign: f64,
    extent: Extent,
}

/// Student's 97.5 % quantile, by its expansion in 1/ν. Within 1 % from three degrees of freedom on.
fn student_quantile(freedom: f64) -> f64 {
    1.959_964 + (2.372_27 + (2.822_50 + 2.555_85 / freedom) / freedom) / freedom
}

impl<'a> View<'a> {
    pub fn new(models: &'a FantasyModels, metric: usize) -> Option<Self> {
        let ensemble = models.metrics[metric].as_ref()?;
        Some(Self::of(models, metric, ensemble, &models.fitted.trials[metric]))
    }

    /// The model that also has the infeasible trials' values, if the metric's own leaves them out.
    pub fn with_infeasible(models: &'a FantasyModels, metric: usize) -> Option<Self> {
        let (trials, ensemble) = &**models.metrics[metric].as_ref()?.with_infeasible.as_ref()?;
        Some(Self::of(models, metric, ensemble, trials))
    }

    fn of(
        models: &FantasyModels,
        metric: usize,
        ensemble: &'a Ensemble,
        trials: &'a [u64],
    ) -> Self {
        // The posterior takes its hyperparameters as known. As estimates they give it heavier tails, and
        // each makes new results fit worse than old ones, as in Akaike's final prediction error.
        let count = trials.len() as f64;
        let fitted_reach = student_quantile((count / 3.0).max(4.0));
        // Priors pin down all but a length scale for each parameter and a few more, and an ensemble
        // has averaged over even those.
        let estimated = if ensemble.members.len() > 1 {
            0.0
        } else {
            models.problem.space().len() as f64 + 7.0
        };
        let noises = ensemble.members.iter().map(|member| member.fit.noise);
        Self {
            metric,
            ensemble,
            trials,
            noise: noises.sum::<f64>() / ensemble.members.len() as f64,
            fitted_reach,
            reach: fitted_reach * (1.0 + (2.0 * estimated / count).min(1.0)).sqrt(),
            sign: models.problem.sign(metric),
            extent: models.problem.signed_range(metric),
        }
    }

    pub fn fit(&self) -> &'a FittedGp {
        &self.ensemble.members[0].fit
    }

    fn warp(&self) -> &'a OutcomeTransform {
        &self.fit().warp
    }

    /// From the user's units to the model's scale.
    pub fn scaled(&self, value: f64) -> f64 {
        self.warp().forward(self.sign * value)
    }

    /// From the model's scale to the user's units, with absurd values still pulled in.
    pub fn value(&self, z: f64) -> f64 {
        let (least, most) = self.extent;
        (self.sign * self.warp().inverse(z).clamp(least, most)).clamp(f64::MIN, f64::MAX)
    }

    /// The user's units in one unit of the model's scale, at `value`.
    pub fn stretch(&self, value: f64) -> f64 {
        self.warp().stretch(self.sign * value)
    }

    /// The learned noise, without the standard errors that results state, on the model's scale.
    pub fn learned_noise_sd(&self) -> f64 {
        (0.5 * self.fit().posterior.theta()[GpPrior::NOISE]).exp()
    }

    /// By member, the belief at each of `count` rows of features, on that member's own scale.
    pub fn by_member(&self, features: &[f64], count: usize) -> Vec<Vec<Gaussian>> {
        let beliefs = |member: &crate::model::Member| {
            let mut beliefs = vec![Gaussian::default(); count];
            member.fit.posterior.predictor().beliefs(features, &mut beliefs);
            beliefs
        };
        self.ensemble.members.iter().map(beliefs).collect()
    }

    /// One belief on the model's scale, from each member's on its own.
    pub fn pool(&self, belief_of: impl Fn(usize) -> Gaussian) -> Gaussian {
        if self.ensemble.members.len() == 1 {
            return belief_of(0);
        }
        let moved = |(index, member): (usize, &crate::model::Member)| {
            let Gaussian { mean, sd } = belief_of(index);
            let at = |z: f64| self.warp().forward(member.fit.warp.inverse(z));
            Gaussian { mean: at(mean), sd: 0.5 * (at(mean + sd) - at(mean - sd)) }
        };
        let beliefs: Vec<Gaussian> = self.ensemble.members.iter().enumerate().map(moved).collect();
        Gaussian::pooled(beliefs.into_iter())
    }

    /// The mean and standard deviation in the user's units, from each member's belief.
    pub fn moments(&self, belief_of: impl Fn(usize) -> Gaussian) -> Gaussian {
        let members = self.ensemble.members.iter().enumerate();
        let moments: Vec<Gaussian> = members
            .map(|(index, member)| member.fit.warp.moments(belief_of(index), self.extent))
            .collect();
        let Gaussian { mean, sd } = Gaussian::pooled(moments.into_iter());
        Gaussian { mean: self.sign * mean, sd }
    }

    /// Beliefs about the noise-free function at `count` rows of features, on the model's scale.
    pub fn beliefs(&self, features: &[f64], count: usize) -> Vec<Gaussian> {
        let members = self.by_member(features, count);
        (0..count).map(|row| self.pool(|member| members[member][row])).collect()
    }

    /// The belief about a new measurement.
    pub fn with_noise(&self, Gaussian { mean, sd }: Gaussian) -> Gaussian {
        Gaussian { mean, sd: (sd * sd + self.noise).sqrt() }
    }

    pub fn interval(&self, belief: Gaussian, reach: f64) -> Interval {
        let ends = self.warp().interval(belief, reach, self.extent);
        let [a, b] = ends.map(|end| (self.sign * end).clamp(f64::MIN, f64::MAX));
        Interval([a.min(b), a.max(b)])
    }

    /// The chance of a value between `low` and `high`, which are in the user's units and may be infinite.
    pub fn chance_within(&self, Gaussian { mean, sd }: Gaussian, low: f64, high: f64) -> f64 {
        let sd = sd * self.reach / student_quantile(f64::INFINITY);
        let below = |end: f64| match self.sign * end {
            end if end <= self.extent.0 => 0.0,
            end if end >= self.extent.1 => 1.0,
            _ => cdf((self.scaled(end) - mean) / sd),
        };
        let [a, b] = [low, high].map(below);
        (a - b).abs()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_quantile_is_that_of_the_tables() {
        for (freedom, quantile) in [(3.0, 3.182), (5.0, 2.571), (10.0, 2.228), (100.0, 1.984)] {
            assert!((super::student_quantile(freedom) / quantile - 1.0).abs() < 0.01);
        }
    }
}
