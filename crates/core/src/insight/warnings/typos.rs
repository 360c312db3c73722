//! Finds results that look like typing slips.
//!
//! A model bends to fit a slip, with more noise or shorter length scales, and so hides it. Suspects
//! are therefore judged by a model that is fitted afresh without them.

use std::collections::BTreeSet;

use super::{ModelWarning, WarningCode};
use crate::insight::{Insight, Interval, LeaveOneOut, MetricReport, exact, rounded};
use crate::numerics::{quantile, sorted};
use crate::{History, Outcome, WarmStart};

const FEWEST_RESULTS: usize = 8;
/// At each end of the values.
const MOST_EXTREMES: usize = 3;
/// Characters of a mantissa, its point included.
const LONGEST_TYPED: usize = 7;

/// The mantissa and exponent of a number's size, without the float noise of a change of units.
fn digits(value: f64) -> (String, i32) {
    let text = format!("{:.13e}", value.abs());
    let (mantissa, exponent) = text.split_once('e').unwrap_or_default();
    (mantissa.trim_end_matches('0').trim_end_matches('.').into(), exponent.parse().unwrap_or(0))
}

/// What may have been meant: the decimal point elsewhere, the other sign, or the first two digits swapped.
fn corrections(value: f64) -> Vec<f64> {
    let (digits, exponent) = digits(value);
    let mut texts =
        [-1, 1, -2, 2, -3, 3].map(|shift| format!("{digits}e{}", exponent + shift)).to_vec();
    // Only a short number was typed by hand.
    if (3..=LONGEST_TYPED).contains(&digits.len()) {
        texts.push(format!("{}.{}{}e{exponent}", &digits[2..3], &digits[..1], &digits[3..]));
    }
    let moved = texts.iter().filter_map(|text| text.parse::<f64>().ok());
    moved.map(|size| size.copysign(value)).chain([-value]).collect()
}

impl Insight<'_> {
    /// Results that stand apart from all others, and those that the model predicts worst or sets aside.
    fn suspects(&self, metric: usize, validation: &LeaveOneOut) -> BTreeSet<u64> {
        let mut results: Vec<(u64, f64)> = self.results(metric).collect();
        let mut suspects = BTreeSet::new();
        if results.len() < FEWEST_RESULTS {
            return suspects;
        }
        results.sort_by(|a, b| a.1.total_cmp(&b.1));
        let depth = MOST_EXTREMES.min(results.len() / FEWEST_RESULTS);
        let bulk = results[results.len() - 1 - depth].1 - results[depth].1;
        for _ in 0..2 {
            let is_apart =
                |&place: &usize| (results[place].1 - results[place - 1].1).abs() > 0.5 * bulk;
            let count = (1..=depth).rfind(is_apart).unwrap_or(0);
            suspects.extend(results[..count].iter().map(|(id, _)| id));
            results.reverse();
        }
        let worst = validation.points.iter().max_by(|a, b| a.z.abs().total_cmp(&b.z.abs()));
        suspects.extend(worst.filter(|point| point.z.abs() > 2.5).map(|point| point.trial));
        let outliers = self.models.fitted.outliers[metric].iter();
        suspects.extend(outliers.filter(|&&id| self.measured(id, metric).is_some()));
        suspects
    }

    /// The trials of the reports, with the suspects' values struck out.
    fn history_without(
        &self,
        reports: &[Option<MetricReport>],
        suspects: &[BTreeSet<u64>],
    ) -> History {
        let mut history = History::new(self.problem);
        let points = reports.iter().flatten().flat_map(|report| &report.leave_one_out.points);
        for id in points.map(|point| point.trial).collect::<BTreeSet<_>>() {
            let Outcome::Completed { values, stderr } = &self.history.finished()[&id].outcome
            else {
                continue;
            };
            // A metric with no suspect needs no model.
            let kept = |(value, suspects): (&f64, &BTreeSet<u64>)| {
                if suspects.is_empty() || suspects.contains(&id) { f64::NAN } else { *value }
            };
            let outcome = Outcome::Completed {
                values: values.iter().zip(suspects).map(kept).collect(),
                stderr: stderr.clone(),
            };
            history.set(self.problem, id, self.point(id).clone(), outcome);
        }
        history
    }

    pub(super) fn typos(&self, reports: &[Option<MetricReport>]) -> Vec<ModelWarning> {
        let suspects: Vec<BTreeSet<u64>> = (reports.iter().enumerate())
            .map(|(metric, report)| {
                report.as_ref().map_or_else(BTreeSet::new, |report| {
                    self.suspects(metric, &report.leave_one_out)
                })
            })
            .collect();
        if suspects.iter().all(BTreeSet::is_empty) {
            return Vec::new();
        }
        let history = self.history_without(reports, &suspects);
        let others =
            Insight::new(self.problem, &history, &WarmStart::default(), &Default::default(), 0);
        let cases = suspects
            .iter()
            .enumerate()
            .flat_map(|(metric, ids)| ids.iter().map(move |&id| (metric, id)));
        cases.filter_map(|(metric, id)| self.judge(&others, metric, id)).collect()
    }

    fn judge(&self, others: &Insight, metric: usize, id: u64) -> Option<ModelWarning> {
        let (view, value) = (others.view(metric)?, self.measured(id, metric)?);
        let belief = view.with_noise(view.beliefs(&self.encode([self.point(id)]), 1)[0]);
        let surprise =
            |value: f64| (view.scaled(value) - belief.mean).abs() / belief.sd / view.fitted_reach;
        let values = sorted(others.results(metric).map(|(_, value)| value));
        let expected = view.value(belief.mean);
        let miss = (value - expected).abs();
        let (range, middle_half) = (
            values[values.len() - 1] - values[0],
            quantile(&values, 0.75) - quantile(&values, 0.25),
        );
        let meant = (corrections(value).into_iter())
            .min_by(|a, b| surprise(*a).total_cmp(&surprise(*b)))
            .filter(|&meant| surprise(meant) < 1.2 && (meant - expected).abs() < 0.25 * miss);
        // A heavy tail looks like a slip, so a number that a program printed needs more evidence.
        let is_typed = digits(value).0.len() <= LONGEST_TYPED;
        let is_explained = meant.is_some_and(|meant| {
            // Some power of ten fits any value roughly, so a rough fit is little evidence.
            let Interval([low, high]) = view.interval(belief, view.fitted_reach);
            let is_sharp = high - low < meant.abs();
            let is_close = (meant - expected).abs() < 0.15 * meant.abs();
            let is_far = miss > range * if is_typed { 8.0 } else { 40.0 };
            let is_telling = (is_typed || is_sharp) && (is_close || is_far);
            let is_material = miss > middle_half.max(0.2 * range)
                || (surprise(value) > 10.0 && miss > 0.02 * range);
            is_telling && is_material && surprise(value) > 3.0
        });
        let is_absurd = surprise(value) > 5.0 && miss > range * if is_typed { 10.0 } else { 300.0 };
        let name = &self.problem.metrics()[metric];
        let guess = meant.map_or(String::new(), |meant| format!(" Was {} meant?", exact(meant)));
        (is_explained || is_absurd).then(|| ModelWarning {
            trial: Some(id),
            ..ModelWarning::new(
                WarningCode::SuspectResult,
                name,
                format!(
                    "Trial {id} has `{name}` = {}, where the other results lead the model to expect about {}.{guess}",
                    exact(value),
                    rounded(expected)
                ),
                "Check the record, then correct or exclude the trial. If the number stands for a failure, report `failed`. If it is right, repeat the trial to confirm it.",
            )
        })
    }
}
