//! One metric's results, as the data of a model.

use crate::gp::{Data, Focus};
use crate::space::features_of;
use crate::study::Entry;
use crate::{Curves, Outcome, Problem};

/// A finished trial, as the models see it.
pub struct Known<'a> {
    pub id: u64,
    pub entry: &'a Entry,
    pub features: Vec<f64>,
}

impl<'a> Known<'a> {
    pub fn new(problem: &Problem, id: u64, entry: &'a Entry) -> Self {
        Self { id, entry, features: features_of(problem.space(), &entry.point) }
    }
}

#[derive(Clone)]
pub struct Measurement<'a> {
    id: u64,
    pub features: &'a [f64],
    /// Times [`Problem::sign`].
    pub value: f64,
    /// NaN if unknown.
    error: f64,
    is_stopped: bool,
    /// All of the trial's values, by metric.
    pub metrics: &'a [f64],
}

pub struct Results<'a> {
    /// In order of id.
    measurements: Vec<Measurement<'a>>,
    width: usize,
    focus: Focus,
}

/// Some of the results, and their trials.
pub struct Sample {
    pub ids: Vec<u64>,
    pub data: Data,
}

impl<'a> Results<'a> {
    pub fn new(problem: &Problem, known: &'a [Known], curves: &Curves, metric: usize) -> Self {
        let measurement = |Known { id, entry, features }: &'a Known| {
            let (value, error, metrics) = match &entry.outcome {
                Outcome::Completed { values, stderr } => {
                    (values[metric], stderr.get(metric), values)
                }
                // With nothing to project it by, an early value must not pass for a final one.
                Outcome::Stopped { step, values } => {
                    (values[metric] + curves.remaining((*step)?, metric)?, None, values)
                }
                _ => return None,
            };
            value.is_finite().then(|| Measurement {
                id: *id,
                features,
                value: problem.sign(metric) * value,
                error: error.copied().unwrap_or(f64::NAN),
                is_stopped: matches!(entry.outcome, Outcome::Stopped { .. }),
                metrics,
            })
        };
        let limit = problem.limits().iter().find(|limit| limit.metric == metric);
        let focus =
            match problem.objectives().get(metric) {
                Some(objective) => objective.target.map_or(Focus::Best, Focus::Target),
                None => Focus::Limit(limit.map_or(0.0, |limit| {
                    if limit.high.is_finite() { limit.high } else { limit.low }
                })),
            };
        let measurements = known.iter().filter_map(measurement).collect();
        Self { measurements, width: problem.space().columns().len(), focus }
    }

    pub fn count(&self) -> usize {
        self.measurements.len()
    }

    pub fn ids(&self) -> impl Iterator<Item = u64> {
        self.measurements.iter().map(|result| result.id)
    }

    pub fn only(&self, keeps: impl Fn(&Measurement) -> bool) -> Self {
        let kept = self.measurements.iter().filter(|result| keeps(result));
        Self { measurements: kept.cloned().collect(), ..*self }
    }

    pub fn find(&self, id: u64) -> Option<&Measurement<'a>> {
        let place = self.measurements.binary_search_by_key(&id, |result| result.id).ok()?;
        Some(&self.measurements[place])
    }

    /// `None` unless at least two of the remaining values differ.
    pub fn without(&self, left_out: &[u64]) -> Option<Sample> {
        let kept = || self.measurements.iter().filter(|result| !left_out.contains(&result.id));
        // An unfinished trial must not become the result to beat.
        let completed = kept().filter(|result| !result.is_stopped).map(|result| result.value);
        let best = completed.reduce(f64::max).filter(|_| self.focus == Focus::Best);
        let values: Vec<f64> =
            kept().map(|result| result.value.min(best.unwrap_or(f64::INFINITY))).collect();
        let errors: Vec<f64> = kept().map(|result| result.error).collect();
        let features = kept().flat_map(|result| result.features).copied().collect();
        let data = Data::new(self.width, features, &values, &errors, self.focus)?;
        Some(Sample { ids: kept().map(|result| result.id).collect(), data })
    }
}
