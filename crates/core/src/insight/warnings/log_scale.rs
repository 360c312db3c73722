//! Finds parameters that were left on a linear scale although the results follow their logarithm.
//!
//! The test is to try it: the same results are fitted with the parameter's values respaced as on a log
//! scale, and each fit is scored by how well it predicts results that it is not shown.

use std::collections::BTreeMap;

use super::{Case, ModelWarning, WarningCode};
use crate::insight::{HeldOut, rounded};
use crate::space::{Column, LengthUnit, Point};
use crate::{History, Outcome};

/// Over a smaller ratio of the bounds, the two scales are much alike.
const LEAST_RATIO: f64 = 50.0;
/// A range from 0 has no ratio, and is tried with this one.
const RATIO_FROM_ZERO: f64 = 1000.0;
/// A linear scale does harm when it crowds the best result, or half of a Pareto set, into this lowest share.
const CROWDED: f64 = 0.1;
/// With fewer results, either fit may win by luck.
const FEWEST_RESULTS: usize = 15;
/// Each parameter costs a fit, so only the most important are tried, on a sample of the results.
const MOST_PARAMETERS: usize = 4;
const MOST_RESULTS: usize = 100;
/// The log scale must raise the log density of the results by this much in all, and the second for each.
const DECISIVE: f64 = 8.0;
const MATERIAL: f64 = 0.25;
/// A miss counts as at most this many standard deviations, so that no single result decides.
const WORST_MISS: f64 = 4.0;
/// Errors below this share of the results' spread are all alike, or a crowd of near repeats would decide.
const NEGLIGIBLE: f64 = 0.01;

/// A numeric parameter on a linear scale.
#[derive(Clone, Copy)]
struct Axis {
    parameter: usize,
    low: f64,
    width: f64,
    /// Of its bounds.
    ratio: f64,
}

impl Axis {
    /// The value that lies as far along the linear scale as `value` does along a logarithmic one.
    fn respaced(&self, value: f64) -> f64 {
        let share = ((value - self.low) / self.width).max(0.0);
        self.low + self.width * (share * (self.ratio - 1.0)).ln_1p() / self.ratio.ln()
    }
}

impl Case<'_> {
    pub fn log_scales(&self) -> Vec<ModelWarning> {
        let is_objective = self.view.metric < self.insight.problem.objectives().len();
        let axes = self.crowded_axes();
        let is_exact = 1.0 - self.report.leave_one_out.r2 < NEGLIGIBLE * NEGLIGIBLE;
        if !is_objective || is_exact || axes.is_empty() || self.count() < FEWEST_RESULTS {
            return Vec::new();
        }
        let (mut respaced, mut losses) = (Vec::new(), self.losses(&[]));
        for axis in axes {
            let rival = self.losses(&[&respaced[..], &[axis]].concat());
            let gains: Vec<f64> =
                losses.iter().filter_map(|(id, loss)| Some(loss - rival.get(id)?)).collect();
            if gains.iter().sum::<f64>() > DECISIVE.max(MATERIAL * gains.len() as f64) {
                respaced.push(axis);
                losses = rival;
            }
        }
        respaced.iter().map(|axis| self.scale_warning(axis)).collect()
    }

    /// The wide linear ranges that have the best results near their low end, the most important first.
    fn crowded_axes(&self) -> Vec<Axis> {
        let (insight, space) = (self.insight, self.insight.problem.space());
        let leaders = insight.history.leaders(insight.problem);
        let points: Vec<&Point> = leaders.iter().map(|(id, _)| insight.point(*id)).collect();
        let features = insight.encode(points.iter().copied());
        let axis = |(index, column): (usize, &Column)| {
            let (parameter, (width, unit)) =
                (column.parameter, space.length(column.parameter, 1.0));
            let is_fine = column.levels.is_none_or(|levels| levels as f64 >= LEAST_RATIO);
            let shares = features.chunks(insight.width()).map(|row| row[index]);
            let crowded: Vec<_> =
                shares.zip(&points).filter(|(share, _)| *share < CROWDED).collect();
            if unit != LengthUnit::Value
                || column.periodic
                || !is_fine
                || 2 * crowded.len() < points.len()
            {
                return None;
            }
            let (share, point) = crowded.first()?;
            let low = point.values()[parameter] - share * width;
            let is_from_zero = low.abs() <= f64::EPSILON * width;
            let (low, ratio) =
                if is_from_zero { (0.0, RATIO_FROM_ZERO) } else { (low, 1.0 + width / low) };
            (ratio >= LEAST_RATIO).then_some(Axis { parameter, low, width, ratio })
        };
        let mut axes: Vec<Axis> = space.columns().iter().enumerate().filter_map(axis).collect();
        let importance = |axis: &Axis| self.report.importance[axis.parameter];
        axes.sort_by(|a, b| importance(b).total_cmp(&importance(a)));
        axes.truncate(MOST_PARAMETERS);
        axes
    }

    /// By trial, the negative log density of its result under the model of the others, with these axes respaced.
    fn losses(&self, axes: &[Axis]) -> BTreeMap<u64, f64> {
        let (problem, metric) = (self.insight.problem, self.view.metric);
        let mut history = History::new(problem);
        let results = self.report.leave_one_out.points.iter();
        for result in results.step_by(self.count().div_ceil(MOST_RESULTS)) {
            let Some(point) = self.respaced(self.insight.point(result.trial), axes) else {
                continue;
            };
            let mut values = vec![f64::NAN; problem.metrics().len()];
            values[metric] = result.measured;
            let outcome = Outcome::Completed { values, stderr: Vec::new() };
            history.set(problem, result.trial, point, outcome);
        }
        let refitted = self.insight.refit(&history);
        let Some(view) = refitted.view(metric) else { return BTreeMap::new() };
        let held_out = refitted.leave_one_out(&view, |_| true).points.into_iter();
        let loss = |HeldOut { trial, sd, z, .. }| {
            let widened = sd.hypot(NEGLIGIBLE * self.spread());
            (trial, widened.ln() + 0.5 * (z * sd / widened).abs().min(WORST_MISS).powi(2))
        };
        held_out.map(loss).collect()
    }

    fn respaced(&self, point: &Point, axes: &[Axis]) -> Option<Point> {
        let space = self.insight.problem.space();
        let mut settings = space.write(point);
        for axis in axes {
            if let Some(setting) = settings.get_mut(&self.parameter(axis.parameter)) {
                *setting = axis.respaced(point.values()[axis.parameter]).into();
            }
        }
        space.recall(&settings)
    }

    fn scale_warning(&self, axis: &Axis) -> ModelWarning {
        let name = self.parameter(axis.parameter);
        let message = format!(
            "`{name}` runs from {} to {} on a linear scale, which crowds the best results into its low end. On a log scale the model predicts `{}` clearly better.",
            rounded(axis.low),
            rounded(axis.low + axis.width),
            self.name()
        );
        let cure = if axis.low > 0.0 {
            "Give this parameter `scale: log`. Editing the study keeps every trial."
        } else {
            "Give this parameter `scale: log` and a small positive `min`, with `allow_zero` if 0 is worth trying. Editing the study keeps every trial."
        };
        ModelWarning {
            parameter: Some(name),
            ..self.warning(WarningCode::NeedsLogScale, message, cure)
        }
    }
}
