//! The causes of a stalled search, each with its cure.

mod log_scale;
mod misfit;
mod stall;
mod typos;

use serde::Serialize;
use utoipa::ToSchema;

use super::{Insight, MetricReport, View};
use crate::numerics::mean;
use crate::space::Point;
use crate::{History, WarmStart};
pub(super) use misfit::LEAST_INSIDE;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum WarningCode {
    CollapsedLengthScale,
    NoiseUnderestimated,
    GreedyResampling,
    NoBetterThanMean,
    OptimumAtBound,
    SuspectResult,
    NeedsLogScale,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct ModelWarning {
    pub code: WarningCode,
    pub metric: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parameter: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trial: Option<u64>,
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    pub cure: &'static str,
}

impl ModelWarning {
    fn new(code: WarningCode, metric: &str, message: String, cure: &'static str) -> Self {
        Self { code, metric: metric.into(), parameter: None, trial: None, message, cure }
    }
}

/// Enough for a mean over the space.
const MOST_PROBES: usize = 256;

/// One metric under examination.
struct Case<'a> {
    insight: &'a Insight<'a>,
    view: View<'a>,
    report: &'a MetricReport,
    /// The root mean square of the model's uncertainty over the space, where the results' own spread is 1.
    ignorance: f64,
}

impl Insight<'_> {
    pub(super) fn warnings(
        &self,
        reports: &[Option<MetricReport>],
        probes: &[Point],
    ) -> Vec<ModelWarning> {
        let typos = self.oddities().into_iter().filter(|odd| odd.is_typo);
        let mut warnings: Vec<_> = typos.map(|typo| typo.warning(self)).collect();
        let probes = &probes[..probes.len().min(MOST_PROBES)];
        let features = self.encode(probes);
        for (metric, report) in reports.iter().enumerate() {
            let (Some(report), Some(view)) = (report, self.view(metric)) else { continue };
            // A slip causes the other symptoms, and their cures would mislead.
            if warnings.iter().any(|slip| slip.metric == self.problem.metrics()[metric]) {
                continue;
            }
            let variances: Vec<f64> = view
                .beliefs(&features, probes.len())
                .iter()
                .map(|belief| belief.sd.powi(2))
                .collect();
            let case = Case { insight: self, view, report, ignorance: mean(&variances).sqrt() };
            let mut found = Vec::from_iter(case.noise());
            found.extend(case.collapse().into_iter().chain(case.no_skill()));
            if metric == 0 && self.problem.objectives().len() == 1 {
                found.extend(case.greed().into_iter().chain(case.pressed_bounds()));
            }
            // So does a wrong scale.
            let scales = case.log_scales();
            found.retain(|other| scales.iter().all(|scale| scale.parameter != other.parameter));
            warnings.extend(scales.into_iter().chain(found));
        }
        warnings
    }

    /// The models of an altered history. They start afresh, so that they owe nothing to the present ones.
    pub(super) fn refit<'h>(&'h self, history: &'h History) -> Insight<'h> {
        Insight::new(self.problem, history, &WarmStart::default(), &Default::default(), self.issued)
    }
}

impl Case<'_> {
    fn name(&self) -> &str {
        &self.insight.problem.metrics()[self.view.metric]
    }

    fn parameter(&self, index: usize) -> String {
        self.insight.problem.space().names().nth(index).unwrap_or_default().into()
    }

    fn count(&self) -> usize {
        self.report.leave_one_out.points.len()
    }

    /// The standard deviation of the results, in the metric's units.
    fn spread(&self) -> f64 {
        self.view.stretch(self.view.value(0.0))
    }

    fn warning(&self, code: WarningCode, message: String, cure: &'static str) -> ModelWarning {
        ModelWarning::new(code, self.name(), message, cure)
    }
}
