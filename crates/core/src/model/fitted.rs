//! A model of each metric and of success, and where each finished trial stands by them.

use std::cell::OnceCell;

use super::selection::{select, select_fairly};
use super::success::success_data;
use super::training::{Known, Results};
use super::{Ensemble, ModelFitter, SetAside, WarmStart};
use crate::strategy::{Inference, ModelKind};
use crate::study::Entry;
use crate::{History, Outcome, Problem};

/// A selection of the best results is fair while they are exact. With more noise than this, as a share
/// of their variance, it is also a selection of the luckiest.
const MATERIAL_NOISE: f64 = 3e-3;
/// The most results that the default sums up for one fit.
const MOST_SUMMED: usize = 20_000;
/// How many of them join the baseline for their estimates, whatever was measured.
const PROMISING: usize = 16;

/// A finished or pending point, as the models see it.
#[derive(Clone)]
pub struct BaselinePoint {
    /// `None` while it is pending.
    pub id: Option<u64>,
    pub features: Vec<f64>,
    /// Estimates without noise, for each of [`FittedModels::objectives`].
    pub utilities: Vec<f64>,
    /// How far it is from the outcome constraints, in standard deviations. Zero if it meets them.
    pub violation: f64,
    /// Only settings that may be run now are a mark to beat.
    pub is_legal: bool,
}

pub struct FittedModels {
    /// By metric, of its value times [`Problem::sign`]. `None` until two of its values differ.
    pub metrics: Vec<Option<Ensemble>>,
    /// Of a margin that is positive for success and negative for failure, once there have been both.
    pub success: Option<Ensemble>,
    /// The objectives that have a model.
    pub objectives: Vec<usize>,
    pub baseline: Vec<BaselinePoint>,
    /// By metric, the trials that its model was fitted to, in the model's order.
    pub trials: Vec<Vec<u64>>,
    /// By metric, the trials whose values its model has set aside.
    pub outliers: Vec<Vec<u64>>,
    /// Where the next fit starts.
    pub(super) warm_start: WarmStart,
}

impl FittedModels {
    /// Once out of time, sampling is cut short, and a model of all results is left out.
    pub(super) fn fit(
        problem: &Problem,
        history: &History,
        warm_start: &WarmStart,
        out_of_time: &(dyn Fn() -> bool + Sync),
    ) -> Self {
        let (plan, count) = (problem.plan(), problem.metrics().len());
        let encoded = |id: u64| Known::new(problem, id, &history.finished()[&id]);
        let mut known: Vec<Known> =
            select(problem, history, plan.capacity()).into_iter().map(encoded).collect();
        let everything: Option<Vec<Known>> = plan
            .model
            .value
            .summarizes()
            .then(|| history.finished().keys().copied().map(encoded).collect());
        let fitter = ModelFitter::new(problem, history.finished().len(), out_of_time);

        let is_selection = known.len() < history.finished().len()
            && plan.model.value == ModelKind::Bounded
            && plan.inference.value != Inference::Mcmc;
        let fair: OnceCell<Vec<Known>> = OnceCell::new();
        let mut warm_start = warm_start.clone();
        warm_start.metrics.resize_with(count, Default::default);
        let (mut metrics, mut trials, mut outliers) = (Vec::new(), Vec::new(), Vec::new());
        for (metric, state) in warm_start.metrics.iter_mut().enumerate() {
            let results = Results::new(
                problem,
                everything.as_ref().unwrap_or(&known),
                history.curves(),
                metric,
            );
            let mut learned = fitter.learn_metric(metric, &results, state);
            let is_noisy =
                |(_, ensemble): &(_, Ensemble)| ensemble.members[0].fit.noise > MATERIAL_NOISE;
            if is_selection && learned.as_ref().is_some_and(is_noisy) {
                let fair = fair.get_or_init(|| {
                    select_fairly(history, MOST_SUMMED).into_iter().map(encoded).collect()
                });
                let results = Results::new(problem, fair, history.curves(), metric);
                if let Some((ids, mut ensemble)) = fitter.learn_unbiased(&results, state) {
                    ensemble.with_infeasible =
                        learned.and_then(|(_, selected)| selected.with_infeasible);
                    learned = Some((ids, ensemble));
                }
            }
            let (ids, ensemble) = learned.unzip();
            outliers.push(if ids.is_some() { state.outliers.clone() } else { Vec::new() });
            trials.push(ids.unwrap_or_default());
            metrics.push(ensemble);
        }
        warm_start.set_aside = SetAside::new(history, &outliers);
        let success =
            success_data(&known).and_then(|data| fitter.learn(&data, &mut warm_start.success));
        let objectives =
            (0..problem.objectives().len()).filter(|&j| metrics[j].is_some()).collect();
        let mut models = Self {
            metrics,
            success,
            objectives,
            baseline: Vec::new(),
            trials,
            outliers,
            warm_start,
        };
        known.extend(models.most_promising(problem).into_iter().map(encoded));
        known.sort_by_key(|trial| trial.id);
        known.dedup_by_key(|trial| trial.id);
        known.into_iter().for_each(|trial| models.place(problem, trial));
        models
    }

    /// The trials with the best estimates of each objective, where a model has summed up many.
    fn most_promising(&self, problem: &Problem) -> Vec<u64> {
        let mut ids = Vec::new();
        for &j in &self.objectives {
            let Some(ensemble) = self.metrics[j].as_ref().filter(|ensemble| ensemble.is_summary())
            else {
                continue;
            };
            let utility =
                |row| problem.objectives()[j].utility(problem.sign(j) * ensemble.fitted(row));
            let mut ranked: Vec<_> =
                (0..self.trials[j].len()).map(utility).zip(&self.trials[j]).collect();
            ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
            ids.extend(ranked.iter().take(PROMISING).map(|(_, id)| **id));
        }
        ids
    }

    fn place(&mut self, problem: &Problem, Known { id, entry, features }: Known) {
        let is_measured = |metric: usize| matches!(&entry.outcome, Outcome::Completed { values, .. } if values[metric].is_finite());
        let estimate = |(metric, ensemble): (usize, &mut Option<Ensemble>)| {
            let Some(ensemble) = ensemble else { return f64::NAN };
            // A point with no value is as good as explored: trying it again would not give one.
            let estimate = match self.trials[metric].binary_search(&id) {
                Ok(row) => ensemble.fitted(row),
                Err(_) if ensemble.is_summary() && is_measured(metric) => {
                    ensemble.estimate(&features)
                }
                Err(_) => ensemble.fantasize(&features, false),
            };
            problem.sign(metric) * estimate
        };
        let estimated: Vec<f64> = self.metrics.iter_mut().enumerate().map(estimate).collect();
        let Entry { outcome, is_legal, .. } = entry;
        let measured = match outcome {
            Outcome::Failed => return,
            Outcome::Completed { values, .. } => values,
            Outcome::Pending | Outcome::Stopped { .. } => &Vec::new(),
        };
        let point = self.baseline_point(problem, features, &estimated, measured);
        self.baseline.push(BaselinePoint { id: Some(id), is_legal: *is_legal, ..point });
    }

    /// Limits go by what was `measured`, where that is there and not NaN. Both lists are by metric.
    pub(super) fn baseline_point(
        &self,
        problem: &Problem,
        features: Vec<f64>,
        estimated: &[f64],
        measured: &[f64],
    ) -> BaselinePoint {
        let utility = |&j: &usize| problem.objectives()[j].utility(estimated[j]);
        let mut violation = 0.0;
        for limit in problem.limits() {
            let (metric, sign) = (limit.metric, problem.sign(limit.metric));
            let Some(ensemble) = &self.metrics[metric] else { continue };
            let warp = &ensemble.members[0].fit.warp;
            let value = measured.get(metric).copied().filter(|value| !value.is_nan());
            let value = value.unwrap_or_else(|| sign * warp.unwinsorize(sign * estimated[metric]));
            if !limit.holds(value) {
                let scaled = |value: f64| warp.forward(sign * value);
                let excess = scaled(value) - scaled(value.clamp(limit.low, limit.high));
                violation += excess.abs().max(f64::MIN_POSITIVE);
            }
        }
        let utilities = self.objectives.iter().map(utility).collect();
        BaselinePoint { id: None, features, utilities, violation, is_legal: true }
    }

    /// About how much memory it holds.
    pub(super) fn bytes(&self) -> usize {
        let members = self
            .metrics
            .iter()
            .chain([&self.success])
            .flatten()
            .flat_map(|ensemble| &ensemble.members);
        let (points, width) =
            (self.baseline.len(), self.baseline.first().map_or(0, |point| point.features.len()));
        // A factor and the points, twice where some have no value, and a few numbers for each result.
        members.map(|member| 16 * points * (points + width) + 48 * member.fit.values.len()).sum()
    }
}
