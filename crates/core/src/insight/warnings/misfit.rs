//! Signs that the model does not describe the results.

use std::collections::HashMap;

use super::{Case, ModelWarning, WarningCode};
use crate::Outcome;
use crate::insight::rounded;
use crate::numerics::mean;
use crate::space::{LengthUnit, Point};

impl Case<'_> {
    /// A length scale so short that the model forgets each result right beside it.
    pub fn collapse(&self) -> Option<ModelWarning> {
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
        let cure = if self.insight.problem.plan().is_deterministic() {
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
}
