//! The causes of a stalled search, each with its cure.

mod misfit;
mod stall;
mod typos;

use serde::Serialize;
use utoipa::ToSchema;

use super::{Insight, MetricReport, View};
use crate::numerics::mean;
use crate::space::Point;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum WarningCode {
    CollapsedLengthScale,
    NoiseUnderestimated,
    GreedyResampling,
    NoBetterThanMean,
    OptimumAtBound,
    SuspectResult,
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
        let mut warnings = self.typos(reports);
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
            warnings.extend(case.noise().into_iter().chain(case.collapse()).chain(case.no_skill()));
            if metric == 0 && self.problem.objectives().len() == 1 {
                warnings.extend(case.greed().into_iter().chain(case.pressed_bounds()));
            }
        }
        warnings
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

    fn warning(&self, code: WarningCode, message: String, cure: &'static str) -> ModelWarning {
        ModelWarning::new(code, self.name(), message, cure)
    }
}
