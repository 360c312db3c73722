//! Whether to go on: the gain so far, the gain that is left, and a rule to stop by.

use std::collections::BTreeSet;

use serde::Serialize;
use utoipa::ToSchema;

use super::progress::Progress;
use super::settings::SettingsInForce;
use super::warnings::LEAST_INSIDE;
use super::{Coverage, Insight, View, rounded};

/// The most trials ahead that the expected gain looks.
const HORIZON: u64 = 20;

/// A model has proved itself on this many results, and some for each parameter: several for each
/// hyperparameter, so that leaving one out is a fair test.
const PROOF_RESULTS: usize = 14;
const PROOF_RESULTS_PER_PARAMETER: usize = 6;
/// Among very many parameters only some can matter, so the demand stops growing.
const MOST_PROOF_RESULTS: usize = 200;
/// It must predict more of the variance than it misses.
const PROOF_R2: f64 = 0.5;

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Advice {
    /// The settings in force, each with its reason.
    pub settings: SettingsInForce,
    pub gain: Gain,
    /// Null until a legal trial has finished.
    pub coverage: Option<Coverage>,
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

/// What is left to gain, by the models and by the results.
struct Headroom {
    expected: f64,
    /// The most that is left if the models are right.
    modelled: f64,
    /// What may be left if they are not.
    unmodelled: f64,
    is_proven: bool,
}

impl Headroom {
    fn regret_bound(&self, coverage: Option<Coverage>) -> f64 {
        if self.is_proven && coverage.is_some_and(|coverage| coverage.is_enough()) {
            self.modelled
        } else {
            self.modelled.max(self.unmodelled)
        }
    }
}

impl Insight<'_> {
    /// `has_rules` says whether the definition has `constraints`.
    pub fn advise(&self, min_gain: Option<f64>, has_rules: bool) -> Advice {
        let left = self.problem.budget.map(|budget| budget.saturating_sub(self.issued));
        let horizon = left.map_or(HORIZON, |left| left.min(HORIZON));
        // One slip would set the scale of every forecast. A volume multiplies the objectives' scales, so
        // there even a result that may be right must wait to be confirmed.
        let mut oddities = self.oddities();
        oddities.retain(|odd| odd.is_typo || self.problem.objectives().len() > 1);
        let cleaned = (!oddities.is_empty()).then(|| self.history_without(&oddities));
        let refitted = cleaned.as_ref().map(|history| self.refit(history));
        let trusted = refitted.as_ref().unwrap_or(self);

        let (progress, coverage) = (trusted.progress(), trusted.coverage());
        let headroom = progress.as_ref().and_then(|progress| trusted.headroom(progress, horizon));
        let gain = Gain {
            so_far: self.progress().as_ref().map(Progress::so_far),
            expected: headroom.as_ref().map(|headroom| headroom.expected),
            horizon,
            regret_bound: headroom.as_ref().map(|headroom| headroom.regret_bound(coverage)),
            min_gain: min_gain.or_else(|| progress.as_ref().map(Progress::default_min_gain)),
        };
        let suspects: BTreeSet<u64> = oddities.iter().map(|odd| odd.trial).collect();
        let (cause, mut reason) = if left == Some(0) {
            (Some(StopCause::BudgetReached), budget_spent(&gain, headroom.as_ref()))
        } else if self.is_exhausted() {
            (
                Some(StopCause::SpaceExhausted),
                "Every point of the space has been handed out.".into(),
            )
        } else if self.history.leaders(self.problem).iter().any(|(id, _)| suspects.contains(id)) {
            (
                None,
                "The other results contradict a best one: correct it, or repeat its trial.".into(),
            )
        } else {
            self.verdict(&gain, headroom.as_ref(), coverage)
        };
        if !suspects.is_empty() {
            let ids: Vec<String> = suspects.iter().map(u64::to_string).collect();
            let noun = if ids.len() == 1 { "result of trial" } else { "results of trials" };
            reason += &format!(" The forecast leaves out the odd {noun} {}.", ids.join(", "));
        }
        let pending = self.history.len() - self.history.finished().len();
        if cause.is_some() && pending > 0 {
            reason += &format!(" Results of {pending} unfinished trials are still taken.");
        }
        Advice {
            settings: self.settings(left, has_rules),
            gain,
            coverage,
            stop: StopAdvice { advised: cause.is_some(), cause, reason },
        }
    }

    fn headroom(&self, progress: &Progress, horizon: u64) -> Option<Headroom> {
        let remaining = self.remaining(horizon as usize)?;
        Some(Headroom {
            expected: remaining.expected,
            // A search that is still gaining refutes a model that sees nothing to gain.
            modelled: remaining.at_most.max(progress.lately()),
            unmodelled: progress.scale(),
            is_proven: (0..self.problem.objectives().len())
                .all(|j| self.view(j).is_some_and(|view| self.is_proven(&view))),
        })
    }

    /// Whether the model predicts many legal results well.
    fn is_proven(&self, view: &View) -> bool {
        let validation = self.leave_one_out(view, |id| self.is_legal(id));
        let needed = PROOF_RESULTS + PROOF_RESULTS_PER_PARAMETER * self.problem.space().len();
        validation.points.len() >= needed.min(MOST_PROOF_RESULTS)
            && self.distinct_spots(&validation.points) >= self.fewest_spots()
            && validation.r2 > PROOF_R2
            && validation.coverage >= LEAST_INSIDE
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
        headroom: Option<&Headroom>,
        coverage: Option<Coverage>,
    ) -> (Option<StopCause>, String) {
        let (Some(headroom), Some(coverage), Some(bound), Some(least)) =
            (headroom, coverage, gain.regret_bound, gain.min_gain)
        else {
            let reason = match gain.so_far {
                Some(_) => "Too few results differ to tell what is left to gain.",
                None if self.results(0).next().is_none() => "There is no result yet.",
                None if !self.results(0).any(|(id, _)| self.is_legal(id)) => {
                    "No result is at settings that may be run now."
                }
                None => "No result has all objectives and meets the outcome constraints yet.",
            };
            return (None, reason.into());
        };
        let gap = percent(coverage.gap);
        let reason = if bound < least {
            format!(
                "As far as the trials show, at most {} is left to gain, less than the {} that is worth going on for. A better peak that fills less than about {gap} of the space is not ruled out.",
                rounded(bound),
                rounded(least)
            )
        } else if !headroom.is_proven {
            "The model has not yet proved itself well enough to rule out a large gain.".into()
        } else if headroom.modelled < least {
            format!(
                "The model sees little left to gain, but gaps between the trials still fill about {gap} of the space each, and could hide a better peak. They must shrink to {}.",
                percent(coverage.allowed_gap)
            )
        } else {
            format!(
                "Up to {} may be left to gain, and {} is worth going on for.",
                rounded(bound),
                rounded(least)
            )
        };
        ((bound < least).then_some(StopCause::Converged), reason)
    }
}

fn budget_spent(gain: &Gain, headroom: Option<&Headroom>) -> String {
    match (headroom, gain.min_gain) {
        (Some(headroom), Some(least)) if headroom.is_proven && headroom.modelled > least => {
            format!(
                "The budget is spent. By the model, a larger one could gain up to {}.",
                rounded(headroom.modelled)
            )
        }
        _ => "The budget is spent.".into(),
    }
}

fn percent(share: f64) -> String {
    let decimals = usize::from(share < 0.1);
    format!("{:.decimals$} %", 100.0 * share)
}
