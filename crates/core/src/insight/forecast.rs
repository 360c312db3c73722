//! Predictions at many points, in the user's units.

use serde::Serialize;
use utoipa::ToSchema;

use super::doubt::Doubt;
use super::{Insight, Interval, View};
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
        let metrics = || 0..self.problem.metrics().len();
        for view in metrics().filter_map(|metric| self.view(metric)) {
            self.add_view(&view, points, &mut forecasts);
        }
        for view in metrics().filter_map(|metric| View::with_infeasible(&self.models, metric)) {
            let mut beyond = forecasts.clone();
            self.add_view(&view, points, &mut beyond);
            for (forecast, beyond) in forecasts.iter_mut().zip(beyond) {
                if forecast.feasibility.is_some_and(|chance| chance < 0.5) {
                    forecast.metrics[view.metric] = beyond.metrics[view.metric];
                }
            }
        }
        for (points, forecasts) in points.chunks(CHUNK).zip(forecasts.chunks_mut(CHUNK)) {
            self.add_success(&self.encode(points), forecasts);
        }
        forecasts
    }

    fn add_view(&self, view: &View, points: &[Point], forecasts: &mut [Forecast]) {
        let doubt = Doubt::new(view);
        for (points, forecasts) in points.chunks(CHUNK).zip(forecasts.chunks_mut(CHUNK)) {
            self.add_metric(view, &doubt, &self.encode(points), forecasts);
        }
    }

    fn add_metric(&self, view: &View, doubt: &Doubt, features: &[f64], forecasts: &mut [Forecast]) {
        let limit = self.problem.limits().iter().find(|limit| limit.metric == view.metric);
        let members = view.by_member(features, forecasts.len());
        let beliefs: Vec<Gaussian> =
            (0..forecasts.len()).map(|row| view.pool(|member| members[member][row])).collect();
        let detail = (doubt.detail * view.noise).sqrt();
        let others = doubt.alternatives(features, &beliefs);
        for (row, (forecast, &belief)) in forecasts.iter_mut().zip(&beliefs).enumerate() {
            let with_detail = |Gaussian { mean, sd }| Gaussian { mean, sd: sd.hypot(detail) };
            let mean = view.moments(|member| members[member][row]).mean;
            let mut sd = view.moments(|member| with_detail(members[member][row])).sd;
            let mut exact = view.interval(with_detail(belief), view.reach);
            if let Some(others) = &others {
                // That account is at the edge of what is likely, and so is its distance from this one.
                let other = view.moments(|_| others[row]);
                sd = sd.max(other.sd.hypot(0.5 * (other.mean - mean)));
                exact = exact.hull(view.interval(others[row], view.reach));
            }
            let measured = view.interval(view.with_noise(belief), view.reach).hull(exact);
            let expectation = Expectation { mean, sd, interval: measured, mean_interval: exact };
            forecast.metrics[view.metric] =
                (mean.is_finite() && sd.is_finite()).then_some(expectation);
            if let (Some(limit), Some(chance)) = (limit, &mut forecast.feasibility) {
                *chance *= view.chance_within(view.with_noise(belief), limit.low, limit.high);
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
