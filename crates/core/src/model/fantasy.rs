//! One ask's view of the fitted models: conditioned on the pending points, with the level to beat.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::reach::Reach;
use super::{BaselinePoint, Ensemble, FittedModels, ModelFitter};
use crate::space::features_of;
use crate::{History, Outcome, Problem};

/// What the model expects of a metric without its noise, in the metric's own units.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Prediction {
    pub mean: f64,
    pub sd: f64,
}

pub struct FantasyModels<'a> {
    pub problem: &'a Problem,
    pub history: &'a History,
    pub fitted: Arc<FittedModels>,
    /// As in [`FittedModels`], and then with the pending points.
    pub metrics: Vec<Option<Ensemble>>,
    pub success: Option<Ensemble>,
    pub baseline: Vec<BaselinePoint>,
    pub(super) reach: Option<Reach>,
    /// Features of the pending points that an edit has forbidden since they were handed out.
    forbidden: Vec<Vec<f64>>,
    /// The finished trials in the whole study.
    pub finished: usize,
    /// Whether a constrained metric has only ever had one value, which breaks its limit.
    pub has_unmet_constant: bool,
}

impl<'a> FantasyModels<'a> {
    pub fn new(problem: &'a Problem, history: &'a History, fitted: Arc<FittedModels>) -> Self {
        let forbidden = history.pending().filter(|(_, is_legal)| !is_legal);
        let mut models = Self {
            problem,
            history,
            metrics: fitted.metrics.clone(),
            success: fitted.success.clone(),
            baseline: fitted.baseline.clone(),
            fitted,
            reach: None,
            forbidden: forbidden.map(|(point, _)| features_of(problem.space(), point)).collect(),
            finished: history.finished().len(),
            has_unmet_constant: false,
        };
        models.has_unmet_constant = problem.limits().iter().any(|limit| {
            let values = models.measured().map(|(_, values)| values[limit.metric]);
            let mut values = values.filter(|value| !value.is_nan()).peekable();
            models.metrics[limit.metric].is_none()
                && values.peek().is_some()
                && values.all(|value| !limit.holds(value))
        });
        models
    }

    /// The baseline points that are completed, with their values by metric.
    pub fn measured(&self) -> impl Iterator<Item = (&BaselinePoint, &'a [f64])> {
        self.baseline.iter().filter_map(|known| {
            match &self.history.finished().get(&known.id?)?.outcome {
                Outcome::Completed { values, .. } => Some((known, &values[..])),
                _ => None,
            }
        })
    }

    /// The objectives that have a model.
    pub fn objectives(&self) -> &[usize] {
        &self.fitted.objectives
    }

    /// For a quantity of the caller's own.
    pub fn fitter<'b>(&'b self, out_of_time: &'b (dyn Fn() -> bool + Sync)) -> ModelFitter<'b> {
        ModelFitter::new(self.problem, self.finished, out_of_time)
    }

    /// Whether any model can tell one point from another.
    pub fn is_informed(&self) -> bool {
        let has_modelled_limit =
            self.problem.limits().iter().any(|limit| self.metrics[limit.metric].is_some());
        !self.objectives().is_empty() || has_modelled_limit || self.success.is_some()
    }

    /// The known points that may be run now, where they really are.
    pub fn legal(&self) -> impl Iterator<Item = &BaselinePoint> {
        self.baseline.iter().filter(|known| known.is_legal)
    }

    /// Those of them that meet the outcome constraints.
    pub fn contenders(&self) -> impl Iterator<Item = &BaselinePoint> {
        self.legal().filter(|known| self.meets_limits(known))
    }

    /// The baseline points that the next point competes with.
    pub fn within_reach(&self) -> impl Iterator<Item = &BaselinePoint> {
        let baseline = self.reach.as_ref().map_or(&self.baseline, |reach| &reach.baseline);
        baseline.iter().filter(|known| known.is_legal)
    }

    pub fn feasible(&self) -> impl Iterator<Item = &BaselinePoint> {
        self.within_reach().filter(|known| self.meets_limits(known))
    }

    pub fn meets_limits(&self, known: &BaselinePoint) -> bool {
        known.violation == 0.0 && !self.has_unmet_constant
    }

    /// With one objective, the feasible point whose estimate is best.
    pub fn incumbent(&self) -> Option<&BaselinePoint> {
        let ranked = self.feasible().filter(|known| known.utilities.len() == 1);
        ranked.max_by(|a, b| a.utilities[0].total_cmp(&b.utilities[0]))
    }

    /// Takes in a point that has no result yet. Under `lie`, its objectives are taken to be average.
    pub fn fantasize(&mut self, features: Vec<f64>, lie: bool) {
        let problem = self.problem;
        let estimate = |(metric, ensemble): (usize, &mut Option<Ensemble>)| {
            let lie = lie && metric < problem.objectives().len();
            ensemble.as_mut().map_or(f64::NAN, |ensemble| {
                problem.sign(metric) * ensemble.fantasize(&features, lie)
            })
        };
        let estimated: Vec<f64> = self.metrics.iter_mut().enumerate().map(estimate).collect();
        if let Some(success) = &mut self.success {
            success.doubt(&features);
        }
        let is_legal = !self.forbidden.contains(&features);
        let known = self.fitted.baseline_point(problem, features, &estimated, &[]);
        self.baseline.push(BaselinePoint { is_legal, ..known });
    }

    /// By metric, from real results alone.
    pub fn predict(&self, features: &[f64]) -> Vec<Option<Prediction>> {
        let predict = |(metric, ensemble): (usize, &Option<Ensemble>)| {
            let belief = ensemble.as_ref()?.predict(features, self.problem.signed_range(metric));
            let prediction =
                Prediction { mean: self.problem.sign(metric) * belief.mean, sd: belief.sd };
            (belief.mean.is_finite() && belief.sd.is_finite()).then_some(prediction)
        };
        self.metrics.iter().enumerate().map(predict).collect()
    }
}
