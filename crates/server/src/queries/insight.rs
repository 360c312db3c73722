//! Reads that fit a model: predictions, the model's report and advice.

use std::collections::BTreeMap;
use std::time::Instant;

use asktell_core::insight::{Advice, Insight, MetricReport};
use asktell_core::{History, Point, Problem, WarmStart};

use crate::api::{Hyperparameters, MetricModel, ModelReport, PredictRequest, Predictions};
use crate::engine::{CompiledStudy, Snapshot};
use crate::error::{Error, Result};
use crate::limits;
use crate::service::Reader;

/// Points between two looks at the clock.
const STRIDE: usize = 1024;

impl CompiledStudy {
    /// The advice for a study with this definition and no trial yet.
    pub fn first_advice(&self) -> Advice {
        let history = History::new(&self.problem);
        self.advice(
            &Insight::new(&self.problem, &history, &WarmStart::default(), &Default::default(), 0),
            None,
        )
    }

    fn advice(&self, insight: &Insight, min_gain: Option<f64>) -> Advice {
        insight.advise(min_gain, !self.definition.constraints.is_empty())
    }
}

impl Reader {
    pub async fn predict(&self, request: PredictRequest) -> Result<Predictions> {
        self.handle().with_model(|study| predict(study, request)).await
    }

    pub async fn model_report(&self) -> Result<ModelReport> {
        self.handle()
            .with_model(|study| {
                let (problem, report) = (study.problem(), study.insight().report());
                let metrics =
                    report.metrics.into_iter().map(|metric| Some(metric_model(problem, metric?)));
                Ok(ModelReport {
                    metrics: named(problem.metrics(), metrics),
                    warnings: report.warnings,
                })
            })
            .await
    }

    pub async fn advice(&self, min_gain: Option<f64>) -> Result<Advice> {
        if min_gain.is_some_and(|gain| !(0.0..=f64::MAX).contains(&gain)) {
            return Err(Error::invalid("min_gain", "must be a finite number, 0 or more"));
        }
        self.handle()
            .with_model(|study| Ok(study.compiled.advice(&study.insight(), min_gain)))
            .await
    }
}

/// Pairs names with the values that there are.
fn named<T>(
    names: impl IntoIterator<Item: ToString>,
    values: impl IntoIterator<Item = Option<T>>,
) -> BTreeMap<String, T> {
    names
        .into_iter()
        .zip(values)
        .filter_map(|(name, value)| Some((name.to_string(), value?)))
        .collect()
}

fn metric_model(problem: &Problem, report: MetricReport) -> MetricModel {
    let MetricReport { results, set_aside, hyperparameters: fitted, importance, leave_one_out } =
        report;
    MetricModel {
        results,
        set_aside,
        hyperparameters: Hyperparameters {
            kernel: fitted.kernel,
            length_scales: named(problem.space().names(), fitted.length_scales),
            signal_sd: fitted.signal_sd,
            noise_sd: fitted.noise_sd,
            warp: fitted.warp,
        },
        importance: named(problem.space().names(), importance.into_iter().map(Some)),
        leave_one_out,
    }
}

fn predict(study: &Snapshot, request: PredictRequest) -> Result<Predictions> {
    let (start, problem, count) = (Instant::now(), study.problem(), request.points.len());
    limits::at_most(
        "points",
        count * problem.metrics().len(),
        limits::PREDICTIONS,
        "predictions (points times metrics)",
    )?;
    let (mut reply, mut points) = (Predictions::default(), Vec::<Point>::with_capacity(count));
    for (index, settings) in request.points.into_iter().enumerate() {
        let read = problem.space().read(&settings);
        let (point, faults) = read.map_err(|fault| fault.under(&format!("points[{index}]")))?;
        if let Some(fault) = faults.first().filter(|_| reply.warnings.is_empty()) {
            reply.warnings.push(format!("points[{index}]: {fault}; `legal` marks all such points"));
        }
        reply.legal.push(faults.is_empty());
        points.push(point);
    }
    let insight = study.insight();
    for points in points.chunks(STRIDE) {
        // The acquisition takes about as long again.
        if start.elapsed() * (1 + u32::from(request.acquisition)) > limits::MODEL_WORK
            && !reply.predictions.is_empty()
        {
            let (seconds, done) = (limits::MODEL_WORK.as_secs(), reply.predictions.len());
            let message = format!(
                "over the limit of {seconds} s of model work; send at most {done} points at a time"
            );
            return Err(Error::invalid("points", message));
        }
        for forecast in insight.predict(points) {
            reply.predictions.push(named(problem.metrics(), forecast.metrics));
            reply.probability_feasible.push(forecast.feasibility);
            reply.probability_success.push(forecast.success);
        }
    }
    reply.log_acquisition = request.acquisition.then(|| match insight.log_acquisition(&points) {
        Some(values) => {
            values.into_iter().map(|value| value.is_finite().then_some(value)).collect()
        }
        None => vec![None; count],
    });
    let lacks = |metric: &&String| {
        count > 0 && reply.predictions.iter().all(|prediction| !prediction.contains_key(*metric))
    };
    let unmodelled = problem.metrics().iter().filter(lacks);
    reply.warnings.extend(
        unmodelled.map(|metric| format!("`{metric}` has no model until two of its results differ")),
    );
    Ok(reply)
}
