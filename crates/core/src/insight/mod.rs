//! What the search believes, and whether to trust it: predictions, diagnostics and advice.
//!
//! The models are those that the next suggestion would use. They are fitted from a copy of the
//! [`WarmStart`], so a read never changes later suggestions.

mod advice;
mod coverage;
mod doubt;
mod forecast;
mod gain;
mod hyperparameters;
mod importance;
mod progress;
mod recommend;
mod settings;
#[cfg(test)]
mod tests;
mod validation;
mod view;
mod warnings;

use rand::SeedableRng;
use serde::Serialize;
use utoipa::ToSchema;

pub use advice::{Advice, Gain, StopAdvice, StopCause};
pub use coverage::Coverage;
pub use forecast::{Expectation, Forecast};
pub use hyperparameters::{Hyperparameters, LengthScale};
use recommend::recommend;
pub use settings::{Setting, SettingsInForce};
pub use validation::{HeldOut, LeaveOneOut};
use view::View;
pub use warnings::{ModelWarning, WarningCode};

use crate::model::FantasyModels;
use crate::space::{Point, Region, Restriction, features_of};
use crate::{History, ModelCache, Outcome, Prediction, Problem, Rng, SetAside, WarmStart};

pub struct Insight<'a> {
    problem: &'a Problem,
    history: &'a History,
    warm_start: WarmStart,
    models: FantasyModels<'a>,
    /// The places of the budget that are used.
    issued: u64,
}

/// One metric's model.
#[derive(Debug, Clone)]
pub struct MetricReport {
    /// How many results it is fitted to.
    pub results: usize,
    /// The trials whose values it leaves out, because the other results contradict them.
    pub set_aside: Vec<u64>,
    pub hyperparameters: Hyperparameters,
    /// By parameter: total Sobol indices of the predicted mean, scaled to sum to 1.
    pub importance: Vec<f64>,
    pub leave_one_out: LeaveOneOut,
}

#[derive(Debug, Clone)]
pub struct Report {
    /// By metric. `None` until two of its values differ.
    pub metrics: Vec<Option<MetricReport>>,
    pub warnings: Vec<ModelWarning>,
}

/// The lower and upper end of a 95 % interval.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, ToSchema)]
#[schema(value_type = Vec<f64>)]
pub struct Interval(pub [f64; 2]);

impl Interval {
    fn hull(self, other: Self) -> Self {
        Self([self.0[0].min(other.0[0]), self.0[1].max(other.0[1])])
    }

    pub fn contains(&self, value: f64) -> bool {
        (self.0[0]..=self.0[1]).contains(&value)
    }
}

impl<'a> Insight<'a> {
    /// Fits the models, unless `cache` has them. `issued` counts the places of the budget that are used.
    pub fn new(
        problem: &'a Problem,
        history: &'a History,
        warm_start: &WarmStart,
        cache: &ModelCache,
        issued: u64,
    ) -> Self {
        let mut warm_start = warm_start.clone();
        let models = FantasyModels::new(
            problem,
            history,
            cache.fit(problem, history, &mut warm_start, &|| false),
        );
        let mut insight = Self { problem, history, warm_start, models, issued };
        // As the search does, so that the acquisition is the one that it would use.
        if insight.models.has_illegal_leader()
            && let Some(region) = insight.region()
        {
            let mut rng = insight.rng();
            insight.models.confine(|features| {
                Some(features_of(problem.space(), &region.snap(features, &mut rng)?))
            });
        }
        insight
    }

    /// What these models set aside.
    pub fn set_aside(&self) -> &SetAside {
        self.warm_start.set_aside()
    }

    /// The trials that the models trust most, each with its predictions by metric.
    pub fn recommend(&self) -> Vec<(u64, Vec<Option<Prediction>>)> {
        let ids = recommend(&self.models, self.history);
        let points: Vec<_> =
            ids.iter().map(|id| Point::clone(&self.history.finished()[id].point)).collect();
        let brief = |Expectation { mean, sd, .. }| Prediction { mean, sd };
        let predictions = self
            .predict(&points)
            .into_iter()
            .map(|forecast| forecast.metrics.into_iter().map(|metric| metric.map(brief)).collect());
        ids.into_iter().zip(predictions).collect()
    }

    pub fn report(&self) -> Report {
        let probes = self.probes();
        let report = |metric: usize| {
            let view = self.view(metric)?;
            Some(MetricReport {
                results: view.trials.len(),
                set_aside: self.models.fitted.outliers[metric].clone(),
                hyperparameters: self.hyperparameters(&view),
                importance: self.importance(&view, &probes),
                leave_one_out: self.leave_one_out(&view, |_| true),
            })
        };
        let metrics: Vec<_> = (0..self.problem.metrics().len()).map(report).collect();
        Report { warnings: self.warnings(&metrics, &probes), metrics }
    }

    fn view(&self, metric: usize) -> Option<View<'_>> {
        View::new(&self.models, metric)
    }

    fn width(&self) -> usize {
        self.problem.space().columns().len()
    }

    /// The same draws in every read, so that figures move only when the study does.
    fn rng(&self) -> Rng {
        Rng::seed_from_u64(self.problem.seed)
    }

    fn region(&self) -> Option<Region<'a>> {
        self.problem.space().region(&Restriction::default()).ok()
    }

    /// Legal points from all over the space.
    fn probes(&self) -> Vec<Point> {
        let count = (40_000 / self.width()).clamp(64, 4096);
        self.region().map_or_else(Vec::new, |region| region.sample(&mut self.rng(), count))
    }

    /// One row of features for each point.
    fn encode<'p>(&self, points: impl IntoIterator<Item = &'p Point>) -> Vec<f64> {
        let mut features = Vec::new();
        for point in points {
            let start = features.len();
            features.resize(start + self.width(), 0.0);
            self.problem.space().encode(point, &mut features[start..]);
        }
        features
    }

    fn point(&self, id: u64) -> &'a Point {
        &self.history.finished()[&id].point
    }

    fn is_legal(&self, id: u64) -> bool {
        self.history.finished()[&id].is_legal
    }

    /// A completed trial's value of a metric.
    fn measured(&self, id: u64, metric: usize) -> Option<f64> {
        match &self.history.finished()[&id].outcome {
            Outcome::Completed { values, .. } => {
                Some(values[metric]).filter(|value| value.is_finite())
            }
            _ => None,
        }
    }

    /// All completed trials that have a value of the metric, whether or not the model sees them.
    fn results(&self, metric: usize) -> impl Iterator<Item = (u64, f64)> {
        self.history.finished().iter().filter_map(move |(id, entry)| match &entry.outcome {
            Outcome::Completed { values, .. } if values[metric].is_finite() => {
                Some((*id, values[metric]))
            }
            _ => None,
        })
    }
}

/// A number to three significant digits, for a message.
fn rounded(value: f64) -> String {
    let value: f64 = format!("{value:.2e}").parse().unwrap_or(value);
    exact(value)
}

/// A number in full, for a message.
fn exact(value: f64) -> String {
    if value == 0.0 || (1e-4..1e9).contains(&value.abs()) {
        format!("{value}")
    } else {
        format!("{value:e}")
    }
}
