//! Finds results that look like typing slips, or like a number that stands for "no result".
//!
//! Suspects are what the model's outlier test sets aside, and what it must spare: a good result, which
//! may be a discovery, or one under a limit. A model bends to fit a slip that it keeps, and so hides it.
//! They are therefore judged by a model that is fitted afresh without them.

use std::collections::BTreeSet;

use super::{ModelWarning, WarningCode};
use crate::insight::{Insight, Interval, LeaveOneOut, exact, rounded};
use crate::numerics::{quantile, sorted};
use crate::{History, Outcome};

/// Fewer results have no bulk to stand apart from.
const FEWEST_RESULTS: usize = 8;
/// Distinct values at each end that can be suspects.
const MOST_EXTREMES: usize = 3;
/// A value that more than one result in this many has is no accident, and neither is one that over `MOST_TIES` have.
const RARITY: usize = 6;
const MOST_TIES: usize = 10;
/// Values stand apart beyond a gap of this share of the others' range.
const APART: f64 = 0.5;
/// Characters of a mantissa, its point included. A longer one was printed by a program.
const LONGEST_TYPED: usize = 7;

// Surprises, in half-widths of a 95 % interval.
const UNSURPRISING: f64 = 1.2;
const SURPRISING: f64 = 3.0;
const ASTONISHING: f64 = 5.0;
const IMPOSSIBLE: f64 = 10.0;
/// The worst predicted result is a suspect from this many standard deviations on.
const POORLY_PREDICTED: f64 = 2.5;

/// A correction must leave at most this share of the miss.
const LEFT_BY_CORRECTION: f64 = 0.25;
/// Some power of ten fits any value roughly, so only a fit within this share of the value is evidence.
const CLOSE: f64 = 0.15;
/// Another result is as far out if it misses the same expectation by this share as much.
const COMPANY: f64 = 0.5;

// Misses, in ranges of the other results. A heavy tail looks like a slip, so of each pair the
// second, for a printed number, is larger.
/// Even a rough correction is evidence.
const FAR: (f64, f64) = (8.0, 40.0);
/// No correction is needed.
const ABSURD: (f64, f64) = (10.0, 300.0);
/// The same for a typed result that is worse than every other, and so no discovery.
const ABSURDLY_BAD: f64 = 2.5;
/// A miss matters, or does so if it is also `IMPOSSIBLE`.
const MATERIAL: f64 = 0.2;
const NOTICEABLE: f64 = 0.02;

/// A result that the others contradict.
pub struct Oddity {
    pub trial: u64,
    /// Whether it is probably not what was measured. If not, it may be a discovery or a heavy tail.
    pub is_typo: bool,
    metric: usize,
    value: f64,
    /// By the other results.
    expected: f64,
    meant: Option<f64>,
}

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

/// What people and programs write for a run that gave nothing: 0, -1, 999, -9999 and the like.
fn is_placeholder(value: f64) -> bool {
    let size = value.abs().to_string();
    value == 0.0 || value == -1.0 || (size.len() >= 3 && size.bytes().all(|digit| digit == b'9'))
}

impl Insight<'_> {
    pub(in crate::insight) fn oddities(&self) -> Vec<Oddity> {
        let metrics = 0..self.problem.metrics().len();
        let validations: Vec<Option<LeaveOneOut>> = (metrics.clone())
            .map(|metric| Some(self.leave_one_out(&self.view(metric)?, |_| true)))
            .collect();
        let suspects: Vec<BTreeSet<u64>> = (validations.iter().enumerate())
            .map(|(metric, validation)| Some(self.suspects(metric, validation.as_ref()?)))
            .map(Option::unwrap_or_default)
            .collect();
        if suspects.iter().all(BTreeSet::is_empty) {
            return Vec::new();
        }
        // The checked trials are enough to judge by, and a metric with no suspect needs no model.
        let checked = validations.iter().flatten().flat_map(|validation| &validation.points);
        let mut history = History::new(self.problem);
        for id in checked.map(|point| point.trial).collect::<BTreeSet<_>>() {
            self.copy_without(&mut history, id, |metric| {
                suspects[metric].is_empty() || suspects[metric].contains(&id)
            });
        }
        let others = self.refit(&history);
        let cases = metrics.flat_map(|metric| suspects[metric].iter().map(move |&id| (metric, id)));
        cases.filter_map(|(metric, id)| self.judge(&others, metric, id)).collect()
    }

    pub(in crate::insight) fn history_without(&self, oddities: &[Oddity]) -> History {
        let mut history = self.history.clone();
        for &Oddity { trial, .. } in oddities {
            self.copy_without(&mut history, trial, |metric| {
                oddities.iter().any(|odd| (odd.trial, odd.metric) == (trial, metric))
            });
        }
        history
    }

    /// Puts a trial into `history`, with its values of some metrics struck out.
    fn copy_without(&self, history: &mut History, id: u64, is_struck: impl Fn(usize) -> bool) {
        let mut outcome = self.history.finished()[&id].outcome.clone();
        if let Outcome::Completed { values, .. } = &mut outcome {
            let struck = values.iter_mut().enumerate().filter(|(metric, _)| is_struck(*metric));
            struck.for_each(|(_, value)| *value = f64::NAN);
        }
        let (point, is_legal) = (self.point(id).clone(), self.is_legal(id));
        history.record(self.problem, id, crate::Trial { point, outcome, is_legal });
    }

    /// The results that the model sets aside or predicts worst, and those that stand apart from all others.
    fn suspects(&self, metric: usize, validation: &LeaveOneOut) -> BTreeSet<u64> {
        let mut results: Vec<(u64, f64)> = self.results(metric).collect();
        if results.len() < FEWEST_RESULTS {
            return BTreeSet::new();
        }
        let outliers = self.models.fitted.outliers[metric].iter().copied();
        let mut suspects: BTreeSet<u64> =
            outliers.filter(|&id| self.measured(id, metric).is_some()).collect();
        let worst = validation.points.iter().max_by(|a, b| a.z.abs().total_cmp(&b.z.abs()));
        suspects.extend(worst.filter(|it| it.z.abs() > POORLY_PREDICTED).map(|it| it.trial));

        results.sort_by(|a, b| a.1.total_cmp(&b.1));
        let mut ties: Vec<&[(u64, f64)]> = results.chunk_by(|a, b| a.1 == b.1).collect();
        let depth = MOST_EXTREMES.min(ties.len() / FEWEST_RESULTS).max(1);
        if ties.len() <= 2 * depth {
            return suspects;
        }
        let bulk = ties[ties.len() - 1 - depth][0].1 - ties[depth][0].1;
        for _end in 0..2 {
            let is_apart = |&at: &usize| (ties[at][0].1 - ties[at - 1][0].1).abs() > APART * bulk;
            let apart = ties[..(1..=depth).rfind(is_apart).unwrap_or(0)].concat();
            if apart.len() <= MOST_TIES.min(results.len() / RARITY) {
                suspects.extend(apart.iter().map(|(id, _)| id));
            }
            ties.reverse();
        }
        suspects
    }

    fn judge(&self, others: &Insight, metric: usize, trial: u64) -> Option<Oddity> {
        let (view, value) = (others.view(metric)?, self.measured(trial, metric)?);
        let belief = view.with_noise(view.beliefs(&self.encode([self.point(trial)]), 1)[0]);
        let surprise =
            |value: f64| (view.scaled(value) - belief.mean).abs() / belief.sd / view.fitted_reach;
        let values = sorted(others.results(metric).map(|(_, value)| value));
        let (least, most) = (values[0], values[values.len() - 1]);
        let (range, expected) = (most - least, view.value(belief.mean));
        let miss = (value - expected).abs();
        let is_typed = digits(value).0.len() <= LONGEST_TYPED;
        let misses_by =
            |(typed, printed): (f64, f64)| miss > range * if is_typed { typed } else { printed };

        let meant = (corrections(value).into_iter())
            .min_by(|a, b| surprise(*a).total_cmp(&surprise(*b)))
            .filter(|&meant| surprise(meant) < UNSURPRISING)
            .filter(|&meant| (meant - expected).abs() < LEFT_BY_CORRECTION * miss);
        let is_explained = meant.is_some_and(|meant| {
            let Interval([low, high]) = view.interval(belief, view.fitted_reach);
            let is_sharp = high - low < meant.abs();
            // A second printed result that far out shows a heavy tail.
            let is_company = |(id, other): (u64, f64)| {
                id != trial && (other - expected) / (value - expected) > COMPANY
            };
            let is_tail = !is_typed
                && !(least..=most).contains(&value)
                && self.results(metric).any(is_company);
            let is_close = !is_tail && (meant - expected).abs() < CLOSE * meant.abs();
            let middle_half = quantile(&values, 0.75) - quantile(&values, 0.25);
            let is_material = miss > middle_half.max(MATERIAL * range)
                || (surprise(value) > IMPOSSIBLE && miss > NOTICEABLE * range);
            (is_typed || is_sharp) && (is_close || misses_by(FAR)) && is_material
        });
        let is_apart = (value - value.clamp(least, most)).abs() > APART * range;
        let is_absurd = misses_by(ABSURD) || (is_typed && self.is_absurdly_bad(metric, value));
        let is_typo = is_explained
            || (is_placeholder(value) && is_apart)
            || (is_absurd && surprise(value) > ASTONISHING);
        let oddity = Oddity { trial, is_typo, metric, value, expected, meant };
        (surprise(value) > SURPRISING && (is_typo || is_apart)).then_some(oddity)
    }

    /// Other suspects count among the rest here, since each step of a heavy tail would be absurd without them.
    fn is_absurdly_bad(&self, metric: usize, value: f64) -> bool {
        let Some(objective) = self.problem.objectives().get(metric) else { return false };
        let rest = self.results(metric).filter(|(_, other)| *other != value);
        let rest = sorted(rest.map(|(_, other)| objective.utility(other)));
        rest[0] - objective.utility(value) > ABSURDLY_BAD * (rest[rest.len() - 1] - rest[0])
    }
}

impl Oddity {
    pub(super) fn warning(&self, insight: &Insight) -> ModelWarning {
        let name = &insight.problem.metrics()[self.metric];
        let guess = self.meant.map(|meant| format!(" Was {} meant?", exact(meant)));
        let message = format!(
            "Trial {} has `{name}` = {}, where the other results lead the model to expect about {}.{}",
            self.trial,
            exact(self.value),
            rounded(self.expected),
            guess.unwrap_or_default()
        );
        let cure = "Check the record, then correct or exclude the trial. If the number stands for a failure, report `failed`. If it is right, repeat the trial to confirm it.";
        ModelWarning {
            trial: Some(self.trial),
            ..ModelWarning::new(WarningCode::SuspectResult, name, message, cure)
        }
    }
}
