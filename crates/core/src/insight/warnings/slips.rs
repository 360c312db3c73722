//! Finds results that look like typing slips.
//!
//! A model bends to fit a slip, with more noise or shorter length scales, and so hides it. Suspects
//! are therefore judged by a model that is fitted afresh without them.

use std::collections::BTreeSet;

use super::{ModelWarning, WarningCode};
use crate::insight::{Insight, LeaveOneOut, MetricReport, exact, rounded};
use crate::math::{quantile, sorted};
use crate::{History, Memory, Outcome};

const FEWEST_RESULTS: usize = 8;
/// At each end of the values.
const MOST_EXTREMES: usize = 3;

/// What may have been meant: the decimal point elsewhere, the other sign, or the first two digits swapped.
fn corrections(value: f64) -> Vec<f64> {
    let text = format!("{:e}", value.abs());
    let Some((digits, Ok(exponent))) =
        text.split_once('e').map(|(digits, power)| (digits, power.parse::<i32>()))
    else {
        return Vec::new();
    };
    let mut texts =
        [-1, 1, -2, 2, -3, 3].map(|shift| format!("{digits}e{}", exponent + shift)).to_vec();
    // Only a short number was typed by hand.
    if (3..=6).contains(&digits.len()) {
        texts.push(format!("{}.{}{}e{exponent}", &digits[2..3], &digits[..1], &digits[3..]));
    }
    let moved = texts.iter().filter_map(|text| text.parse::<f64>().ok());
    moved.map(|size| size.copysign(value)).chain([-value]).collect()
}

impl Insight<'_> {
    /// Results that stand apart from all others, and the one that the model predicts worst.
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

    pub(super) fn slips(&self, reports: &[Option<MetricReport>]) -> Vec<ModelWarning> {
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
        let others = Insight::new(self.problem, &history, &Memory::default(), 0);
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
        let is_slip = match meant {
            Some(meant) => {
                // Some power of ten fits any value roughly, so a rough fit is little evidence.
                let is_telling =
                    (meant - expected).abs() < 0.15 * meant.abs() || miss > 8.0 * range;
                is_telling && surprise(value) > 3.0 && miss > middle_half.max(0.2 * range)
            }
            None => surprise(value) > 5.0 && miss > 10.0 * range,
        };
        let name = &self.problem.metrics()[metric];
        let guess = meant.map_or(String::new(), |meant| format!(" Was {} meant?", exact(meant)));
        is_slip.then(|| ModelWarning {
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
