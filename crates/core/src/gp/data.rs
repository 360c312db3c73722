//! The results that one GP is fitted to, scaled and made safe for it.

use std::borrow::Cow;

use crate::numerics::{quantile, sorted};

/// Where a metric's values matter most.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Focus {
    /// At the top.
    Best,
    /// Around a constraint's limit.
    Limit(f64),
    /// Around a value to match. Both sides must keep one scale, so there is no warp.
    Target(f64),
}

#[derive(Debug, Clone)]
pub struct Data {
    pub width: usize,
    /// One row of `width` for each result.
    pub features: Vec<f64>,
    /// Distances below the largest value, as shares of the range.
    pub gaps: Vec<f64>,
    /// Known standard errors on the scale of the gaps; 0 where unknown.
    pub errors: Vec<f64>,
    pub top: f64,
    pub range: f64,
    /// The least and greatest bend of the output warp.
    pub bends: (f64, f64),
}

impl Data {
    /// `errors` is empty or has NaN where unknown. `None` unless at least two values differ.
    pub fn new(
        width: usize,
        features: Vec<f64>,
        values: &[f64],
        errors: &[f64],
        focus: Focus,
    ) -> Option<Self> {
        // Differences of the most extreme doubles would overflow.
        let mut values: Vec<f64> = values.iter().map(|value| value.clamp(-1e300, 1e300)).collect();
        let largest = |values: &[f64]| values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let pivot = match focus {
            Focus::Best => largest(&values),
            Focus::Limit(pivot) | Focus::Target(pivot) => pivot,
        };
        winsorize(&mut values, pivot);
        let top = largest(&values);
        let range = values.iter().map(|value| top - value).fold(0.0, f64::max);
        if range < f64::MIN_POSITIVE {
            return None;
        }
        let gaps: Vec<f64> = values.iter().map(|value| (top - value) / range).collect();
        let error = |i: usize| {
            errors
                .get(i)
                .filter(|error| **error > 0.0)
                .map_or(0.0, |error| (error / range).min(1e3))
        };
        let errors = (0..gaps.len()).map(error).collect();
        let bends = bend_limits(&gaps, focus);
        Some(Self { width, features, gaps, errors, top, range, bends })
    }

    pub fn count(&self) -> usize {
        self.gaps.len()
    }

    pub fn row(&self, index: usize) -> &[f64] {
        &self.features[index * self.width..][..self.width]
    }

    /// At most `most` results, evenly through the study.
    pub fn thinned(&self, most: usize) -> Cow<'_, Self> {
        if self.count() <= most {
            return Cow::Borrowed(self);
        }
        Cow::Owned(self.subset(&Vec::from_iter((0..most).map(|i| i * self.count() / most))))
    }

    /// Some of the results, on the same scale.
    pub fn subset(&self, rows: &[usize]) -> Self {
        Self {
            features: rows.iter().flat_map(|&i| self.row(i)).copied().collect(),
            gaps: rows.iter().map(|&i| self.gaps[i]).collect(),
            errors: rows.iter().map(|&i| self.errors[i]).collect(),
            ..*self
        }
    }
}

/// Pulls in values that lie absurdly further from the pivot than all the rest, such as a penalty of
/// 1e50, which would leave the others no resolution. The order of the values is kept.
fn winsorize(values: &mut [f64], pivot: f64) {
    const ABSURD: f64 = 1e3;
    const KEPT: f64 = 3.0;
    let mut distances = sorted(values.iter().map(|value| (value - pivot).abs()));
    distances.dedup();
    let first = (distances.len() * 3 / 4).max(2);
    let Some(jump) = (first..distances.len()).find(|&i| distances[i] > ABSURD * distances[i - 1])
    else {
        return;
    };
    let sane = distances[jump - 1];
    for value in values.iter_mut().filter(|value| (**value - pivot).abs() > sane) {
        let beyond =
            distances[jump..].partition_point(|&distance| distance < (*value - pivot).abs());
        *value = pivot
            + (*value - pivot).signum() * sane * (KEPT + beyond as f64 / distances.len() as f64);
    }
}

/// The likelihood grows without end as the warp's pole nears a result, so the pole is kept away by
/// a share of a typical gap. For an objective that is the upper quartile, since a converging search
/// piles up tiny gaps.
fn bend_limits(gaps: &[f64], focus: Focus) -> (f64, f64) {
    let mut distinct = sorted(gaps.iter().copied());
    distinct.dedup();
    let limit = |typical: f64| (1.0 / (0.3 * typical)).ln_1p().min(25.0);
    let median = quantile(&distinct, 0.5);
    match focus {
        Focus::Best => (-1.0, limit(quantile(&distinct, 0.75))),
        Focus::Limit(_) => (-limit(1.0 - median), limit(median)),
        Focus::Target(_) => (0.0, 0.0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn absurd_values_are_pulled_in_and_keep_their_order() {
        let mut values = [-1.0, -1.5, -1.2, -2.0, -1.1, -1.7, -1e50, -1e300];
        winsorize(&mut values, -1.0);
        assert_eq!(values[..6], [-1.0, -1.5, -1.2, -2.0, -1.1, -1.7]);
        assert!(-2.0 > values[6] && values[6] > values[7] && values[7] > -6.0, "{values:?}");
    }

    #[test]
    fn a_winsorized_value_stays_on_its_side_of_a_limit() {
        let mut values = [100.0, 101.0, 100.5, -1e12];
        winsorize(&mut values, 0.0);
        assert!((-400.0..0.0).contains(&values[3]), "{values:?}");
    }

    #[test]
    fn equal_values_teach_nothing() {
        assert!(Data::new(1, vec![0.1, 0.9], &[3.0, 3.0], &[], Focus::Best).is_none());
    }
}
