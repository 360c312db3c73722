//! A model of each metric and of success, and where each finished trial stands by them.

use super::selection::select;
use super::success::success_data;
use super::training::{Known, Results};
use super::{Ensemble, ModelFitter, SetAside, WarmStart};
use crate::study::Entry;
use crate::{History, Outcome, Problem};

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
        let known: Vec<Known> =
            select(problem, history, plan.capacity()).into_iter().map(encoded).collect();
        let everything: Option<Vec<Known>> = plan
            .model
            .value
            .summarizes()
            .then(|| history.finished().keys().copied().map(encoded).collect());
        let fitter = ModelFitter::new(problem, history.finished().len(), out_of_time);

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
            let (ids, ensemble) = fitter.learn_metric(metric, &results, state).unzip();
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
        known.into_iter().for_each(|trial| models.place(problem, trial));
        models
    }

    fn place(&mut self, problem: &Problem, Known { id, entry, features }: Known) {
        let estimate = |(metric, ensemble): (usize, &mut Option<Ensemble>)| {
            let Some(ensemble) = ensemble else { return f64::NAN };
            // A point with no value is as good as explored: trying it again would not give one.
            let estimate = match self.trials[metric].binary_search(&id) {
                Ok(row) => ensemble.fitted(row),
                Err(_) => ensemble.fantasize(&features, false),
            };
            problem.sign(metric) * estimate
        };
        let estimated: Vec<f64> = self.metrics.iter_mut().enumerate().map(estimate).collect();
        let Entry { outcome, is_legal, .. } = entry;
        let measured = match outcome {
            Outcome::Failed => return,
            Outcome::Completed { values, .. } => values,
            Outcome::Pending | Outcome::Stopped { .. } => &estimated,
        };
        let point = self.baseline_point(problem, features, &estimated, measured);
        self.baseline.push(BaselinePoint { id: Some(id), is_legal: *is_legal, ..point });
    }

    /// Limits go by what was `measured`, where that is not NaN. Both lists are by metric.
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
            let value =
                if measured[metric].is_nan() { estimated[metric] } else { measured[metric] };
            if let Some(ensemble) = self.metrics[metric].as_ref().filter(|_| !limit.holds(value)) {
                let scaled = |value: f64| ensemble.members[0].fit.warp.forward(sign * value);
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
