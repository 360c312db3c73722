//! Predictions at many points, in the user's units.

use serde::Serialize;
use utoipa::ToSchema;

use super::{Insight, Interval};
use crate::Limit;
use crate::acquisition::{AcquisitionContext, Scalarized};
use crate::gp::Gaussian;
use crate::numerics::normal::cdf;
use crate::space::{Point, Surface};
use crate::strategy::Acquisition;

/// Points are encoded this many at a time, so that memory does not grow with their width.
const CHUNK: usize = 1024;

/// What the model expects of one metric at one point, in the metric's own units.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, ToSchema)]
pub struct Expectation {
    pub mean: f64,
    /// Of the function without its noise.
    pub sd: f64,
    /// Holds a new measurement, noise included, 95 times in 100.
    pub interval: Interval,
    /// Holds the function without its noise, 95 times in 100.
    pub mean_interval: Interval,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Forecast {
    /// By metric. `None` where there is no model yet.
    pub metrics: Vec<Option<Expectation>>,
    /// The chance that a new measurement meets all outcome constraints. `None` while one of their
    /// metrics has no result.
    pub feasibility: Option<f64>,
    /// The chance that a trial does not fail. `None` until some have failed and some have not.
    pub success: Option<f64>,
}

impl Insight<'_> {
    /// From real results alone: pending trials change nothing.
    pub fn predict(&self, points: &[Point]) -> Vec<Forecast> {
        let unmodelled = self
            .problem
            .limits()
            .iter()
            .filter(|limit| self.models.metrics[limit.metric].is_none());
        let blank = Forecast {
            metrics: vec![None; self.problem.metrics().len()],
            feasibility: unmodelled.map(|limit| self.chance_without_model(limit)).product(),
            success: None,
        };
        let mut forecasts = vec![blank; points.len()];
        for (points, forecasts) in points.chunks(CHUNK).zip(forecasts.chunks_mut(CHUNK)) {
            let features = self.encode(points);
            (0..self.problem.metrics().len())
                .for_each(|metric| self.add_metric(metric, &features, forecasts));
            self.add_success(&features, forecasts);
        }
        forecasts
    }

    fn add_metric(&self, metric: usize, features: &[f64], forecasts: &mut [Forecast]) {
        let Some(view) = self.view(metric) else { return };
        let limit = self.problem.limits().iter().find(|limit| limit.metric == metric);
        let members = view.by_member(features, forecasts.len());
        for (row, forecast) in forecasts.iter_mut().enumerate() {
            let belief = view.pool(|member| members[member][row]);
            let Gaussian { mean, sd } = view.moments(|member| members[member][row]);
            let measurement = view.with_noise(belief);
            forecast.metrics[metric] = (mean.is_finite() && sd.is_finite()).then(|| Expectation {
                mean,
                sd,
                interval: view.interval(measurement, view.reach),
                mean_interval: view.interval(belief, view.reach),
            });
            if let (Some(limit), Some(chance)) = (limit, &mut forecast.feasibility) {
                *chance *= view.chance_within(measurement, limit.low, limit.high);
            }
        }
    }

    fn add_success(&self, features: &[f64], forecasts: &mut [Forecast]) {
        let Some(ensemble) = &self.models.success else { return };
        let mut beliefs = vec![Gaussian::default(); forecasts.len()];
        for fit in ensemble.members.iter().map(|member| &member.fit) {
            fit.posterior.predictor().beliefs(features, &mut beliefs);
            for (forecast, Gaussian { mean, sd }) in forecasts.iter_mut().zip(&beliefs) {
                let chance = cdf((mean - fit.warp.forward(0.0)) / (sd * sd + fit.noise).sqrt());
                *forecast.success.get_or_insert(0.0) += chance / ensemble.members.len() as f64;
            }
        }
    }

    /// Where all results are equal, Laplace's rule of succession is all there is to go by.
    fn chance_without_model(&self, limit: &Limit) -> Option<f64> {
        let (count, met) = (self.results(limit.metric))
            .fold((0.0, 0.0), |(count, met), (_, value)| {
                (count + 1.0, met + f64::from(limit.holds(value)))
            });
        (count > 0.0).then(|| (met + 1.0) / (count + 2.0))
    }

    /// Features of the points that the Knowledge Gradient chooses among: the best trials, and some from all over.
    fn finalists(&self) -> Vec<Vec<f64>> {
        let probes = self.probes();
        let points = self
            .history
            .best_first()
            .take(16)
            .filter(|&id| self.is_legal(id))
            .map(|id| self.point(id))
            .chain(probes.iter().take(48));
        points.map(|point| self.encode([point])).collect()
    }

    /// The logarithm of the study's acquisition at each point, pending trials aside. Only its
    /// differences mean anything. `None` while no model can tell one point from another.
    pub fn log_acquisition(&self, points: &[Point]) -> Option<Vec<f64>> {
        let (models, plan) = (&self.models, self.problem.plan());
        models.is_informed().then_some(())?;
        let mut rng = self.rng();
        let scalarized = match Scalarized::is_needed(models, plan) {
            true => Some(Scalarized::draw(
                models,
                plan,
                &mut self.warm_start.scalarized.clone(),
                &mut rng,
                &|| false,
            )?),
            false => None,
        };
        let progress =
            self.problem.budget.map_or(0.0, |budget| (self.issued as f64 / budget as f64).min(1.0));
        let context = AcquisitionContext {
            models,
            plan,
            scalarized: scalarized.as_ref(),
            penalized: &[],
            progress,
        };
        let mut surface = match (plan.acquisition.value, context.single()) {
            (Acquisition::Kg, Some((ensemble, _))) => {
                context.knowledge_gradient(ensemble, &self.finalists())
            }
            _ => context.acquisition(&mut rng),
        };
        let mut values = vec![0.0; points.len()];
        for (points, values) in points.chunks(CHUNK).zip(values.chunks_mut(CHUNK)) {
            surface.values(&self.encode(points), values);
        }
        Some(values)
    }
}
