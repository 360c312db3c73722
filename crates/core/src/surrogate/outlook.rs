//! All that the search believes at one moment: a model of each metric and of success, and where
//! each known point stands.

use super::reach::Reach;
use super::results::{Known, Results};
use super::selection::select;
use super::{Judgement, Memory, Method, Prediction, Surrogate};
use crate::gp::{Data, Focus};
use crate::history::Entry;
use crate::space::{features_of, squared_distance};
use crate::{History, Outcome, Problem};

/// A finished or pending point, as the models see it.
#[derive(Clone)]
pub struct Standing {
    /// `None` while it is pending.
    pub id: Option<u64>,
    pub features: Vec<f64>,
    /// Estimates without noise, for each of [`Outlook::objectives`].
    pub utilities: Vec<f64>,
    /// How far it is from the outcome constraints, in standard deviations. Zero if it meets them.
    pub violation: f64,
    /// Only settings that may be run now are a mark to beat.
    pub is_legal: bool,
}

pub struct Outlook<'a> {
    pub problem: &'a Problem,
    pub learner: Method<'a>,
    /// By metric, of its value times [`Problem::sign`]. `None` until two of its values differ.
    pub metrics: Vec<Option<Surrogate>>,
    /// Of a margin that is positive for success and negative for failure, once there have been both.
    pub success: Option<Surrogate>,
    /// The objectives that have a model.
    pub objectives: Vec<usize>,
    pub standings: Vec<Standing>,
    pub(super) reach: Option<Reach>,
    /// Features of the pending points that an edit has forbidden since they were handed out.
    forbidden: Vec<Vec<f64>>,
    /// By metric, the trials that its model was fitted to, in the model's order.
    pub trials: Vec<Vec<u64>>,
    /// By metric, the trials whose values its model has set aside.
    pub strays: Vec<Vec<u64>>,
}

impl<'a> Outlook<'a> {
    pub fn fit(problem: &'a Problem, history: &History, memory: &mut Memory) -> Self {
        Self::fit_within(problem, history, memory, &|| false)
    }

    /// Once out of time, sampling is cut short, and a model of all results is left out.
    pub fn fit_within(
        problem: &'a Problem,
        history: &History,
        memory: &mut Memory,
        out_of_time: &'a (dyn Fn() -> bool + Sync),
    ) -> Self {
        let (space, count) = (problem.space(), problem.metrics().len());
        let known: Vec<Known> = (select(problem, history, problem.plan().capacity).into_iter())
            .map(|id| (id, &history.finished()[&id]))
            .map(|(id, entry)| Known { id, entry, features: features_of(space, &entry.point) })
            .collect();
        let everything: Option<Vec<Known>> = problem.plan().summarizes().then(|| {
            let features = |entry: &Entry| features_of(space, &entry.point);
            let finished = history.finished().iter();
            finished.map(|(&id, entry)| Known { id, entry, features: features(entry) }).collect()
        });
        let taught = everything.as_ref().unwrap_or(&known);
        let learner = Method::new(problem, history.finished().len(), out_of_time);
        let forbidden = history.pending().filter(|(_, is_legal)| !is_legal);
        let mut outlook = Self {
            problem,
            learner,
            metrics: Vec::new(),
            success: None,
            objectives: Vec::new(),
            standings: Vec::new(),
            reach: None,
            forbidden: forbidden.map(|(point, _)| features_of(space, point)).collect(),
            trials: Vec::new(),
            strays: Vec::new(),
        };
        memory.metrics.resize_with(count, Default::default);
        // By trial and metric: what was measured, and what the model makes of it.
        let mut measured = vec![vec![f64::NAN; count]; known.len()];
        let mut estimated = measured.clone();
        for metric in 0..count {
            let (results, lesson) = (
                Results::new(problem, taught, history.curves(), metric),
                &mut memory.metrics[metric],
            );
            let (ids, mut surrogate) =
                outlook.learner.learn_metric(metric, &results, lesson).unzip();
            let ids = ids.unwrap_or_default();
            outlook.strays.push(if ids.is_empty() { Vec::new() } else { lesson.strays.clone() });
            for (row, trial) in known.iter().enumerate() {
                if let Outcome::Completed { values, .. } = &trial.entry.outcome {
                    measured[row][metric] = values[metric];
                }
                if let Some(surrogate) = &mut surrogate {
                    // A point with no value is as good as explored: trying it again would not give one.
                    let estimate = match ids.binary_search(&trial.id) {
                        Ok(place) => surrogate.fitted(place),
                        Err(_) => surrogate.expect(&trial.features, false),
                    };
                    estimated[row][metric] = problem.sign(metric) * estimate;
                }
            }
            outlook.trials.push(ids);
            outlook.metrics.push(surrogate);
        }
        memory.judgement = Judgement::new(history, &outlook.strays);
        outlook.objectives =
            (0..problem.objectives().len()).filter(|&j| outlook.metrics[j].is_some()).collect();
        outlook.success =
            success_data(&known).and_then(|data| outlook.learner.learn(&data, &mut memory.success));
        for (row, trial) in known.into_iter().enumerate() {
            if !matches!(trial.entry.outcome, Outcome::Failed) {
                let standing = outlook.standing(
                    Some(trial.id),
                    trial.features,
                    &estimated[row],
                    &measured[row],
                );
                outlook.standings.push(Standing { is_legal: trial.entry.is_legal, ..standing });
            }
        }
        outlook
    }

    /// Whether any model can tell one point from another.
    pub fn is_informed(&self) -> bool {
        let seeks_feasibility =
            self.problem.limits().iter().any(|limit| self.metrics[limit.metric].is_some())
                && self.feasible().next().is_none();
        !self.objectives.is_empty() || seeks_feasibility
    }

    /// The known points that may be run now, where they really are.
    pub fn legal(&self) -> impl Iterator<Item = &Standing> {
        self.standings.iter().filter(|standing| standing.is_legal)
    }

    /// Those of them that meet the outcome constraints.
    pub fn contenders(&self) -> impl Iterator<Item = &Standing> {
        self.legal().filter(|standing| standing.violation == 0.0)
    }

    /// The standings that the next point competes with.
    pub fn within_reach(&self) -> impl Iterator<Item = &Standing> {
        let standings = self.reach.as_ref().map_or(&self.standings, |reach| &reach.standings);
        standings.iter().filter(|standing| standing.is_legal)
    }

    pub fn feasible(&self) -> impl Iterator<Item = &Standing> {
        self.within_reach().filter(|standing| standing.violation == 0.0)
    }

    /// With one objective, the feasible point whose estimate is best.
    pub fn incumbent(&self) -> Option<&Standing> {
        let ranked = self.feasible().filter(|standing| standing.utilities.len() == 1);
        ranked.max_by(|a, b| a.utilities[0].total_cmp(&b.utilities[0]))
    }

    /// Takes in a point that has no result yet. Under `lie`, its objectives are taken to be average.
    pub fn expect(&mut self, features: Vec<f64>, lie: bool) {
        let problem = self.problem;
        let estimate = |(metric, surrogate): (usize, &mut Option<Surrogate>)| {
            let lie = lie && metric < problem.objectives().len();
            surrogate.as_mut().map_or(f64::NAN, |surrogate| {
                problem.sign(metric) * surrogate.expect(&features, lie)
            })
        };
        let estimated: Vec<f64> = self.metrics.iter_mut().enumerate().map(estimate).collect();
        if let Some(success) = &mut self.success {
            success.doubt(&features);
        }
        let is_legal = !self.forbidden.contains(&features);
        let standing = self.standing(None, features, &estimated, &estimated);
        self.standings.push(Standing { is_legal, ..standing });
    }

    pub(super) fn standing(
        &self,
        id: Option<u64>,
        features: Vec<f64>,
        estimated: &[f64],
        measured: &[f64],
    ) -> Standing {
        let problem = self.problem;
        let utilities = self
            .objectives
            .iter()
            .map(|&j| problem.objectives()[j].utility(estimated[j]))
            .collect();
        let mut violation = 0.0;
        for limit in problem.limits() {
            let value = if measured[limit.metric].is_nan() {
                estimated[limit.metric]
            } else {
                measured[limit.metric]
            };
            if let Some(surrogate) =
                self.metrics[limit.metric].as_ref().filter(|_| !limit.holds(value))
            {
                let scaled = |value: f64| {
                    surrogate.members[0].fit.warp.forward(problem.sign(limit.metric) * value)
                };
                violation += (scaled(value) - scaled(value.clamp(limit.low, limit.high)))
                    .abs()
                    .max(f64::MIN_POSITIVE);
            }
        }
        Standing { id, features, utilities, violation, is_legal: true }
    }

    /// By metric, from real results alone.
    pub fn predict(&self, features: &[f64]) -> Vec<Option<Prediction>> {
        let predict = |(metric, surrogate): (usize, &Option<Surrogate>)| {
            let belief = surrogate.as_ref()?.predict(features);
            let prediction =
                Prediction { mean: self.problem.sign(metric) * belief.mean, sd: belief.sd };
            (belief.mean.is_finite() && belief.sd.is_finite()).then_some(prediction)
        };
        self.metrics.iter().enumerate().map(predict).collect()
    }
}

/// Each trial's distance from the nearest with the other fate, negative if it failed. Plain ±1 would
/// jump at the edge of the failing region, where this runs smoothly through zero.
fn success_data(known: &[Known]) -> Option<Data> {
    let has_failed = |trial: &&Known| matches!(trial.entry.outcome, Outcome::Failed);
    let (failed, succeeded): (Vec<&Known>, Vec<&Known>) = known.iter().partition(has_failed);
    if failed.is_empty() || succeeded.is_empty() {
        return None;
    }
    let margin = |trial: &Known| {
        let (sign, others) = if has_failed(&trial) { (-1.0, &succeeded) } else { (1.0, &failed) };
        let distances =
            others.iter().map(|other| squared_distance(&trial.features, &other.features));
        sign * distances.fold(f64::INFINITY, f64::min).sqrt()
    };
    let margins: Vec<f64> = known.iter().map(margin).collect();
    let features = known.iter().flat_map(|trial| &trial.features).copied().collect();
    // The edge may lie anywhere between the two trials.
    let errors: Vec<f64> = margins.iter().map(|margin| 0.4 * margin.abs()).collect();
    Data::new(known[0].features.len(), features, &margins, &errors, Focus::Target(0.0))
}
