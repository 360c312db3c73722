//! Whether to go on: the gain so far, the gain that is left, and a rule to stop by.

use serde::Serialize;
use utoipa::ToSchema;

use super::settings::SettingsInForce;
use super::{Insight, View, rounded};
use crate::numerics::{pareto, quantile, sorted};

/// The most trials ahead that the expected gain looks.
const HORIZON: u64 = 20;
/// The share of the gain so far that is still worth going on for, unless the caller says otherwise.
const DEFAULT_SHARE: f64 = 0.01;

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Advice {
    /// The settings in force, each with its reason.
    pub settings: SettingsInForce,
    pub gain: Gain,
    pub stop: StopAdvice,
}

/// In the objective's units, or with several objectives in hypervolume. Each is null until it can be told.
#[derive(Debug, Clone, Default, Serialize, ToSchema)]
pub struct Gain {
    /// How far the best legal, feasible result is ahead of the best of the initial design.
    pub so_far: Option<f64>,
    /// What the model expects of the next `horizon` trials.
    pub expected: Option<f64>,
    /// The rest of the budget, up to 20 trials.
    pub horizon: u64,
    /// The most that any number of trials could plausibly still gain.
    pub regret_bound: Option<f64>,
    /// The smallest gain worth going on for: as given, or 1 % of the gain so far and at least half the noise.
    pub min_gain: Option<f64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum StopCause {
    BudgetReached,
    SpaceExhausted,
    Converged,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct StopAdvice {
    pub advised: bool,
    /// Null unless stopping is advised.
    pub cause: Option<StopCause>,
    pub reason: String,
}

/// The utilities of the legal, feasible results, oldest first, and how many of them the initial design gave.
struct Record {
    utilities: Vec<Vec<f64>>,
    initial: usize,
}

impl Insight<'_> {
    /// `has_rules` says whether the definition has `constraints`.
    pub fn advise(&self, min_gain: Option<f64>, has_rules: bool) -> Advice {
        let record = self.record();
        let left = self.problem.budget.map(|budget| budget.saturating_sub(self.issued));
        let horizon = left.map_or(HORIZON, |left| left.min(HORIZON));
        let so_far = self.gain_since(&record, record.initial);
        let min_gain = min_gain.or_else(|| Some(self.default_min_gain(&record, so_far?)));
        let remaining = so_far.and_then(|_| self.remaining(horizon as usize));
        let is_proven = (0..self.problem.objectives().len())
            .all(|j| self.view(j).is_some_and(|view| self.is_proven(&view)));
        let regret_bound = remaining
            .as_ref()
            .map(|remaining| remaining.at_most.max(self.doubt(&record, is_proven)));
        let gain = Gain {
            so_far,
            expected: remaining.map(|remaining| remaining.expected),
            horizon,
            regret_bound,
            min_gain,
        };
        let (cause, reason) = self.verdict(&gain, left, is_proven);
        Advice {
            settings: self.settings(left, has_rules),
            gain,
            stop: StopAdvice { advised: cause.is_some(), cause, reason },
        }
    }

    fn record(&self) -> Record {
        let legal = self.history.finished().values().filter(|entry| entry.is_legal);
        let scored: Vec<Option<Vec<f64>>> =
            legal.map(|entry| entry.utilities(self.problem)).collect();
        let initial =
            scored.iter().take(self.problem.plan().initial_trials.value).flatten().count();
        Record { utilities: scored.into_iter().flatten().collect(), initial: initial.max(1) }
    }

    /// What the results after the first `count` have added. `None` without a feasible result.
    fn gain_since(&self, record: &Record, count: usize) -> Option<f64> {
        record.utilities.first()?;
        let front = |count: usize| -> Vec<Vec<f64>> {
            let utilities = &record.utilities[..count.clamp(1, record.utilities.len())];
            pareto::front_points(utilities)
        };
        let leaders =
            self.history.leaders(self.problem).into_iter().map(|(_, utilities)| utilities);
        let (before, now): (_, Vec<_>) = (front(count), leaders.collect());
        let gain = match now.first()?.len() {
            1 => now[0][0] - before[0][0],
            _ => {
                let reference = self.reference(&now);
                pareto::hypervolume(&now, &reference) - pareto::hypervolume(&before, &reference)
            }
        };
        Some(if gain > 0.0 { gain.min(f64::MAX) } else { 0.0 })
    }

    fn default_min_gain(&self, record: &Record, so_far: f64) -> f64 {
        let Some(view) = self.view(0).filter(|_| self.problem.objectives().len() == 1) else {
            return DEFAULT_SHARE * so_far;
        };
        let utilities = sorted(record.utilities.iter().map(|utility| utility[0]));
        let initial = sorted(record.utilities[..record.initial].iter().map(|utility| utility[0]));
        // A lucky initial design leaves no gain to take a share of.
        let lead = utilities[utilities.len() - 1] - quantile(&initial, 0.5);
        let best = self.history.best_first().next().and_then(|id| self.measured(id, 0));
        let noise = best.map_or(0.0, |best| view.noise.sqrt() * view.stretch(best));
        (DEFAULT_SHARE * so_far.max(0.01 * lead)).max(0.5 * noise).min(f64::MAX)
    }

    /// Whether the model has seen enough of the legal space, and predicts it well.
    fn is_proven(&self, view: &View) -> bool {
        let validation = self.leave_one_out(view, |id| self.is_legal(id));
        validation.points.len() >= (6 * self.problem.space().len() + 14).min(200)
            && self.distinct_spots(&validation.points) >= self.fewest_spots()
            && validation.r2 > 0.5
            && validation.coverage >= 0.75
    }

    /// What may be left whatever the model says: as much again as the latest results gained, and
    /// while the model has not proved itself, as much as the results differ.
    fn doubt(&self, record: &Record, is_proven: bool) -> f64 {
        let (dimension, count) = (self.problem.space().len(), record.utilities.len());
        let recent = (3 * dimension).clamp(10, 50).max(count / 4);
        let lately = self.gain_since(record, count.saturating_sub(recent)).unwrap_or(0.0);
        if is_proven {
            return lately;
        }
        let range = |(j, objective): (usize, &crate::Objective)| {
            let utility = |(_, value): (u64, f64)| objective.utility(value);
            let mut utilities =
                sorted(self.results(j).filter(|(id, _)| self.is_legal(*id)).map(utility));
            // A few legal results can agree by luck.
            if utilities.len() < self.fewest_spots() || utilities.first() == utilities.last() {
                utilities = sorted(self.results(j).map(utility));
            }
            utilities.last().map_or(0.0, |last| last - utilities[0])
        };
        lately
            .max(self.problem.objectives().iter().enumerate().map(range).product::<f64>())
            .min(f64::MAX)
    }

    fn is_exhausted(&self) -> bool {
        let all = self.region().and_then(|region| region.enumerate(self.history.len()));
        all.is_some_and(|points| {
            !points.is_empty() && points.iter().all(|point| self.history.contains(point))
        })
    }

    fn verdict(
        &self,
        gain: &Gain,
        left: Option<u64>,
        is_proven: bool,
    ) -> (Option<StopCause>, String) {
        let pending = self.history.len() - self.history.finished().len();
        let wait = if pending > 0 {
            format!(" Results of {pending} unfinished trials are still taken.")
        } else {
            String::new()
        };
        if left == Some(0) {
            let prospect = match (gain.regret_bound, gain.min_gain) {
                (Some(bound), Some(least)) if bound > least && is_proven => {
                    format!(" A larger one could gain up to {}.", rounded(bound))
                }
                _ => String::new(),
            };
            return (
                Some(StopCause::BudgetReached),
                format!("The budget is spent.{prospect}{wait}"),
            );
        }
        if self.is_exhausted() {
            return (
                Some(StopCause::SpaceExhausted),
                format!("Every point of the space has been handed out.{wait}"),
            );
        }
        match (gain.so_far, gain.regret_bound, gain.min_gain) {
            (_, Some(bound), Some(least)) if bound < least => (
                Some(StopCause::Converged),
                format!(
                    "At most {} is left to gain, less than the {} that is worth going on for.{wait}",
                    rounded(bound),
                    rounded(least)
                ),
            ),
            (_, Some(_), _) if !is_proven => (
                None,
                "The model has not yet proved itself well enough to rule out a large gain.".into(),
            ),
            (_, Some(bound), Some(least)) => (
                None,
                format!(
                    "Up to {} may be left to gain, and {} is worth going on for.",
                    rounded(bound),
                    rounded(least)
                ),
            ),
            (Some(_), ..) => (None, "Too few results differ to tell what is left to gain.".into()),
            _ if self.results(0).next().is_none() => (None, "There is no result yet.".into()),
            _ if !self.results(0).any(|(id, _)| self.is_legal(id)) => {
                (None, "No result is at settings that may be run now.".into())
            }
            _ => {
                (None, "No result has all objectives and meets the outcome constraints yet.".into())
            }
        }
    }
}
