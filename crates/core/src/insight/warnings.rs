//! The causes of a stalled search, each with its cure.

use std::collections::HashMap;

use serde::Serialize;
use utoipa::ToSchema;

use super::{Insight, MetricReport, View, rounded};
use crate::Outcome;
use crate::math::{mean, sorted};
use crate::space::{Edge, LengthUnit, Point};
use crate::strategy::Acquisition;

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
    pub(super) fn new(
        code: WarningCode,
        metric: &str,
        message: String,
        cure: &'static str,
    ) -> Self {
        Self { code, metric: metric.into(), parameter: None, trial: None, message, cure }
    }
}

/// The latest results that are checked for sitting in one spot.
const RECENT: usize = 8;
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
        let mut warnings = self.slips(reports);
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

    /// A length scale so short that the model forgets each result right beside it.
    fn collapse(&self) -> Option<ModelWarning> {
        let (space, r2) = (self.insight.problem.space(), self.report.leave_one_out.r2);
        let shortest = if r2 < 0.3 { 0.06 } else { 0.03 };
        // Where the steps are coarse, any length scale below one step says the same harmless thing.
        let is_fine = |parameter: usize| {
            space.columns().iter().any(|column| {
                column.parameter == parameter && column.levels.is_none_or(|levels| levels > 25)
            })
        };
        let (parameter, scale) = (self.report.hyperparameters.length_scales.iter().enumerate())
            .filter_map(|(parameter, scale)| Some((parameter, (*scale)?)))
            .filter(|(parameter, scale)| {
                scale.unit != LengthUnit::Mismatch
                    && scale.relative < shortest
                    && is_fine(*parameter)
            })
            .min_by(|a, b| a.1.relative.total_cmp(&b.1.relative))?;
        let name = self.parameter(parameter);
        let message = format!(
            "The length scale of `{name}` has collapsed to {} % of its range, so the model of `{}` knows next to nothing between results.",
            rounded(100.0 * scale.relative),
            self.name()
        );
        let cure = if self.insight.problem.plan().deterministic {
            "If the results are noisy, remove `noise: none` from the strategy. Otherwise narrow this parameter's bounds, or give it a log scale."
        } else {
            "Repeat a few trials, so that the model can tell noise from detail. If the detail is real, narrow this parameter's bounds, or give it a log scale."
        };
        (self.count() >= 12 && self.ignorance > 0.55 && r2 < 0.9).then(|| ModelWarning {
            parameter: Some(name),
            ..self.warning(WarningCode::CollapsedLengthScale, message, cure)
        })
    }

    /// How far repeats of one point differ and how far they were said to, in the user's units, and the degrees of freedom.
    fn repeats(&self) -> (f64, f64, usize) {
        let mut groups: HashMap<&Point, Vec<f64>> = HashMap::new();
        let mut stated = Vec::new();
        for point in &self.report.leave_one_out.points {
            groups.entry(self.insight.point(point.trial)).or_default().push(point.measured);
        }
        for point in self
            .report
            .leave_one_out
            .points
            .iter()
            .filter(|point| groups[self.insight.point(point.trial)].len() > 1)
        {
            let error = match &self.insight.history.finished()[&point.trial].outcome {
                Outcome::Completed { stderr, .. } => {
                    stderr.get(self.view.metric).copied().filter(|error| *error > 0.0)
                }
                _ => None,
            };
            let learned = self.view.learned_noise_sd() * self.view.stretch(point.measured);
            stated.push(error.unwrap_or(if self.insight.problem.plan().deterministic {
                0.0
            } else {
                learned
            }));
        }
        let freedom: usize = groups.values().map(|values| values.len() - 1).sum();
        let offsets =
            groups.values().flat_map(|values| values.iter().map(|value| value - mean(values)));
        let seen = offsets.fold(0.0, f64::hypot) / (freedom.max(1) as f64).sqrt();
        let stated =
            stated.iter().copied().fold(0.0, f64::hypot) / (stated.len().max(1) as f64).sqrt();
        (seen, stated, freedom)
    }

    /// Repeats that differ more than the stated noise allows, or too many results outside their intervals.
    fn noise(&self) -> Option<ModelWarning> {
        let ((seen, stated, freedom), validation) = (self.repeats(), &self.report.leave_one_out);
        let is_material = seen > 1e-3 * self.view.stretch(self.view.value(0.0));
        let message = if is_material && seen > stated * (1.5 + 2.5 / (freedom as f64).sqrt()) {
            format!(
                "Repeats of one point differ in `{}` with a standard deviation of {}, but the noise is taken to be {}.",
                self.name(),
                rounded(seen),
                rounded(stated)
            )
        } else if self.count() >= 20 && validation.coverage < 0.75 {
            format!(
                "Only {:.0} % of the results of `{}` lie inside their 95 % leave-one-out intervals: the model is surer than it should be.",
                100.0 * validation.coverage,
                self.name()
            )
        } else if self.count() >= 20
            && self.insight.problem.plan().deterministic
            && validation.r2 < 0.0
            && validation.z_rms > 1.0
        {
            format!(
                "The model must pass through every result of `{}`, and swings so far to do so that it predicts none.",
                self.name()
            )
        } else {
            return None;
        };
        let cure = if self.insight.problem.plan().deterministic {
            "Remove `noise: none` from the strategy: these results are not exact."
        } else {
            "Report a larger `stderr`, or none, so that the noise is learned. Repeats of a few trials help to measure it."
        };
        Some(self.warning(WarningCode::NoiseUnderestimated, message, cure))
    }

    fn no_skill(&self) -> Option<ModelWarning> {
        let is_enough = self.count() >= 16 + 2 * self.insight.problem.space().len();
        // Fitting hyperparameters to pure noise explains a few results' worth of variance by luck.
        let luck = 0.05 + 5.0 / self.count() as f64;
        let message = format!(
            "After {} results, the model predicts `{}` hardly better than their mean does (leave-one-out R² is {:.2}).",
            self.count(),
            self.name(),
            self.report.leave_one_out.r2
        );
        let cure = "Repeat one trial a few times. If the repeats differ as much as all results do, reduce the noise or widen the bounds. Otherwise look for an influence that is not yet a parameter, or narrow the bounds.";
        (is_enough && self.report.leave_one_out.r2 < luck)
            .then(|| self.warning(WarningCode::NoBetterThanMean, message, cure))
    }

    /// The latest results share one spot and gain nothing, while much of the space is unknown.
    fn greed(&self) -> Option<ModelWarning> {
        let (insight, points) = (self.insight, &self.report.leave_one_out.points);
        let (earlier, recent) = points.split_at_checked(points.len().checked_sub(RECENT)?)?;
        let spot = insight.encode([insight.point(recent[RECENT - 1].trial)]);
        let is_near = |point: &&super::HeldOut| {
            insight
                .encode([insight.point(point.trial)])
                .iter()
                .zip(&spot)
                .all(|(a, b)| (a - b).abs() < 0.02)
        };
        let near = recent.iter().filter(is_near).count();
        if near < RECENT - 1 || earlier.len() < 3 {
            return None;
        }
        let best = |points: &[super::HeldOut]| {
            let utilities =
                points.iter().map(|point| insight.problem.objectives()[0].utility(point.measured));
            utilities.fold(f64::NEG_INFINITY, f64::max)
        };
        let spread = self.view.stretch(self.view.value(0.0));
        let is_stalled = best(recent) - best(earlier)
            < 0.05 * spread + 3.0 * self.report.hyperparameters.noise_sd;
        let message = format!(
            "{near} of the last {RECENT} trials lie in one spot and gained next to nothing in `{}`, while much of the space is unexplored.",
            self.name()
        );
        let cure = "Explore more: leave `acquisition` to `auto`, or raise `xi` or `kappa`. A few trials with the acquisition `variance` do the same.";
        let spots = insight.distinct_spots(points);
        // A search that has converged stays in one spot too, and rightly.
        let has_room = || {
            let values = sorted(points.iter().map(|point| point.measured));
            let least = 0.03 * (values[values.len() - 1] - values[0])
                + 3.0 * self.report.hyperparameters.noise_sd;
            insight.remaining(0).is_some_and(|remaining| remaining.at_most > least)
        };
        let plan = insight.problem.plan();
        let is_greedy = plan.acquisition.value == Acquisition::Pi
            || (plan.acquisition.value == Acquisition::Ucb && plan.kappa.0.min(plan.kappa.1) < 1.0);
        let is_unexplored =
            || spots < insight.fewest_spots() || (is_greedy && self.ignorance > 0.3) || has_room();
        (is_stalled && 2 * spots < points.len() && is_unexplored())
            .then(|| self.warning(WarningCode::GreedyResampling, message, cure))
    }

    /// Bounds that the best trial sits at, and towards which the model still rises.
    fn pressed_bounds(&self) -> Vec<ModelWarning> {
        let (insight, space) = (self.insight, self.insight.problem.space());
        let is_settled =
            self.count() >= (3 * space.len() + 8).min(60) && self.report.leave_one_out.r2 > 0.5;
        let best =
            insight.outlook.feasible().max_by(|a, b| a.utilities[0].total_cmp(&b.utilities[0]));
        let Some((best, id)) = best.filter(|_| is_settled).and_then(|best| Some((best, best.id?)))
        else {
            return Vec::new();
        };
        let pressed = |(index, column): (usize, &crate::Column)| {
            let parameter = column.parameter;
            let matters = self.report.importance[parameter] > 0.1 / space.len() as f64;
            let is_active = !insight.point(id).values()[parameter].is_nan();
            (matters
                && is_active
                && space.is_numeric(parameter)
                && column.levels.is_none_or(|levels| levels > 2))
            .then_some(())?;
            // Results from elsewhere seldom lie exactly on a bound.
            let near = [(0.0, Edge::Lower), (1.0, Edge::Upper)].into_iter().find(|(end, _)| {
                (best.features[index] - end).abs() < 0.05
                    && insight.point(id).values()[parameter] != 0.0
            });
            let (end, edge) = space
                .edge(insight.point(id), parameter)
                .map(|edge| (best.features[index], edge))
                .or(near)?;
            let latest = self.view.trials.iter().rev().take(RECENT);
            let is_crowded = latest
                .filter(|&&id| space.edge(insight.point(id), parameter) == Some(edge))
                .count()
                >= RECENT - 2;
            self.rises_outwards(&best.features, index, end, edge, is_crowded)
                .then(|| self.bound_warning(parameter, id, edge))
        };
        space.columns().iter().enumerate().filter_map(pressed).collect()
    }

    /// Where the latest trials crowd onto the bound, they show as much as the model's slope could.
    fn rises_outwards(
        &self,
        features: &[f64],
        column: usize,
        end: f64,
        edge: Edge,
        is_crowded: bool,
    ) -> bool {
        let outwards = if edge == Edge::Upper { 1.0 } else { -1.0 };
        let utility = |offset: f64| {
            let mut moved = features.to_vec();
            moved[column] = end + outwards * offset;
            self.insight.problem.objectives()[0]
                .utility(self.view.value(self.view.beliefs(&moved, 1)[0].mean))
        };
        let [inside, beside, at] = [-0.06, -0.02, 0.0].map(utility);
        // A peak just at the bound flattens out, and leaves a ninth of the rise for the last third of the way.
        let least = 0.01 * self.view.stretch(self.view.value(0.0))
            / (self.insight.problem.space().len() as f64).sqrt();
        let is_steep = at - beside > 0.14 * (at - inside);
        at - inside > least.max(0.3 * self.report.hyperparameters.noise_sd) && is_steep
            || is_crowded && at > inside
    }

    fn bound_warning(&self, parameter: usize, id: u64, edge: Edge) -> ModelWarning {
        let (name, side) =
            (self.parameter(parameter), if edge == Edge::Upper { "upper" } else { "lower" });
        let message = format!(
            "The best trial, {id}, is at the {side} bound of `{name}`, and the model expects `{}` to improve beyond it.",
            self.name()
        );
        let cure =
            "Widen that bound if the experiment allows it. Editing the study keeps every trial.";
        ModelWarning {
            parameter: Some(name),
            trial: Some(id),
            ..self.warning(WarningCode::OptimumAtBound, message, cure)
        }
    }
}

impl Insight<'_> {
    /// A search that has visited fewer places than this has not looked around.
    pub(super) fn fewest_spots(&self) -> usize {
        2 * self.problem.space().len().min(30) + 5
    }

    /// How many results are left when each that lies right beside an earlier one is dropped.
    pub(super) fn distinct_spots(&self, points: &[super::HeldOut]) -> usize {
        let mut spots: Vec<Vec<f64>> = Vec::new();
        for features in points.iter().map(|point| self.encode([self.point(point.trial)])) {
            if !spots
                .iter()
                .any(|spot| spot.iter().zip(&features).all(|(a, b)| (a - b).abs() < 0.05))
            {
                spots.push(features);
            }
        }
        spots.len()
    }
}
