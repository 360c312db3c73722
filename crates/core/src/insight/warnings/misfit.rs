//! Signs that the model does not describe the results.

use std::collections::HashMap;

use super::{Case, ModelWarning, WarningCode};
use crate::Outcome;
use crate::insight::rounded;
use crate::numerics::mean;
use crate::space::{LengthUnit, Point};

/// A length scale has collapsed below this share of its range, or below the second if R² is under `POOR_R2`.
const SHORT_SCALE: (f64, f64) = (0.03, 0.06);
const POOR_R2: f64 = 0.3;
/// With no more levels, any length scale below one step says the same harmless thing.
const COARSE_LEVELS: usize = 25;
/// A short length scale does harm if the model's uncertainty is over this share of the results' spread,
const IGNORANT: f64 = 0.55;
/// and it predicts them no better than this.
const GOOD_R2: f64 = 0.9;
/// Fewer results say little of a length scale, or of how many lie inside their intervals.
const FEWEST_FOR_SCALES: usize = 12;
const FEWEST_FOR_INTERVALS: usize = 20;
/// Of 20 results, 95 % intervals hold a smaller share than this once in 3,000 studies.
pub const LEAST_INSIDE: f64 = 0.75;
/// Repeats that differ by less than this share of the results' spread differ by rounding.
const ROUNDING: f64 = 1e-3;
/// Repeats may differ by this many times the stated noise, and by `SAMPLING_ERROR` over the root of
/// the degrees of freedom more: some three standard errors of a standard deviation.
const TOLERATED_NOISE: f64 = 1.5;
const SAMPLING_ERROR: f64 = 2.5;
/// A model has had its chance after this many results, and some for each parameter.
const FEWEST_FOR_SKILL: usize = 16;
const RESULTS_PER_PARAMETER: usize = 2;
/// An R² that is of no use. Fitting hyperparameters to pure noise adds `LUCKY_RESULTS` results' worth of variance.
const USELESS_R2: f64 = 0.05;
const LUCKY_RESULTS: f64 = 5.0;

impl Case<'_> {
    /// A length scale so short that the model forgets each result right beside it.
    pub fn collapse(&self) -> Option<ModelWarning> {
        let (space, r2) = (self.insight.problem.space(), self.report.leave_one_out.r2);
        let shortest = if r2 < POOR_R2 { SHORT_SCALE.1 } else { SHORT_SCALE.0 };
        let is_fine = |parameter: usize| {
            space.columns().iter().any(|column| {
                column.parameter == parameter
                    && column.levels.is_none_or(|levels| levels > COARSE_LEVELS)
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
        let cure = if self.insight.problem.plan().is_deterministic() {
            "If the results are noisy, remove `noise: none` from the strategy. Otherwise narrow this parameter's bounds, or give it a log scale."
        } else {
            "Repeat a few trials, so that the model can tell noise from detail. If the detail is real, narrow this parameter's bounds, or give it a log scale."
        };
        (self.count() >= FEWEST_FOR_SCALES && self.ignorance > IGNORANT && r2 < GOOD_R2).then(
            || ModelWarning {
                parameter: Some(name),
                ..self.warning(WarningCode::CollapsedLengthScale, message, cure)
            },
        )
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
            stated.push(error.unwrap_or(if self.insight.problem.plan().is_deterministic() {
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
    pub fn noise(&self) -> Option<ModelWarning> {
        let ((seen, stated, freedom), validation) = (self.repeats(), &self.report.leave_one_out);
        let is_material = seen > ROUNDING * self.spread();
        let tolerated = TOLERATED_NOISE + SAMPLING_ERROR / (freedom as f64).sqrt();
        let message = if is_material && seen > stated * tolerated {
            format!(
                "Repeats of one point differ in `{}` with a standard deviation of {}, but the noise is taken to be {}.",
                self.name(),
                rounded(seen),
                rounded(stated)
            )
        } else if self.count() >= FEWEST_FOR_INTERVALS && validation.coverage < LEAST_INSIDE {
            format!(
                "Only {:.0} % of the results of `{}` lie inside their 95 % leave-one-out intervals: the model is surer than it should be.",
                100.0 * validation.coverage,
                self.name()
            )
        } else if self.count() >= FEWEST_FOR_INTERVALS
            && self.insight.problem.plan().is_deterministic()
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
        let cure = if self.insight.problem.plan().is_deterministic() {
            "Remove `noise: none` from the strategy: these results are not exact."
        } else {
            "Report a larger `stderr`, or none, so that the noise is learned. Repeats of a few trials help to measure it."
        };
        Some(self.warning(WarningCode::NoiseUnderestimated, message, cure))
    }

    pub fn no_skill(&self) -> Option<ModelWarning> {
        let is_enough = self.count()
            >= FEWEST_FOR_SKILL + RESULTS_PER_PARAMETER * self.insight.problem.space().len();
        let luck = USELESS_R2 + LUCKY_RESULTS / self.count() as f64;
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
}
