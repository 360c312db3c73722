//! The results that one GP is fitted to, scaled and made safe for it.

use std::borrow::Cow;
use std::collections::HashMap;

use super::winsorize::Winsorizer;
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
    /// What the values have been through. `top` and `range` are of its results.
    pub(super) winsorizer: Winsorizer,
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
        let winsorizer = Winsorizer::new(&values, pivot);
        values.iter_mut().for_each(|value| *value = winsorizer.compress(*value));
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
        let bends = match focus {
            // A bend would squeeze the absurd values back to within the noise of the limit.
            Focus::Limit(_) if winsorizer.acts() => (0.0, 0.0),
            _ => bend_limits(&gaps, focus),
        };
        Some(Self { width, features, gaps, errors, top, range, winsorizer, bends })
    }

    pub fn count(&self) -> usize {
        self.gaps.len()
    }

    pub fn row(&self, index: usize) -> &[f64] {
        &self.features[index * self.width..][..self.width]
    }

    /// For each result, the first at the same point, and how many are there.
    pub fn replicates(&self) -> Vec<(usize, usize)> {
        let mut firsts = HashMap::with_capacity(self.count());
        let bits: Vec<u64> = self.features.iter().map(|feature| feature.to_bits()).collect();
        let rows = bits.chunks(self.width).enumerate();
        let firsts: Vec<usize> =
            rows.map(|(row, point)| *firsts.entry(point).or_insert(row)).collect();
        let mut counts = vec![0; self.count()];
        firsts.iter().for_each(|&first| counts[first] += 1);
        firsts.into_iter().map(|first| (first, counts[first])).collect()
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

/// The likelihood grows without end as the warp's pole nears a result, so the pole is kept away by
/// a share of a typical gap. For an objective that is the upper quartile, since a converging search
/// piles up tiny gaps.
fn bend_limits(gaps: &[f64], focus: Focus) -> (f64, f64) {
    let mut distinct = sorted(gaps.iter().copied());
    distinct.dedup();
    let limit = |pole: f64| pole.recip().ln_1p().min(25.0);
    let median = quantile(&distinct, 0.5);
    match focus {
        // Squeezing the peaks hides what a search is after, so that takes many results.
        Focus::Best => {
            (-(gaps.len() as f64 / 100.0).powi(2).min(1.0), limit(0.1 * quantile(&distinct, 0.75)))
        }
        Focus::Limit(_) => (-limit(0.3 * (1.0 - median)), limit(0.3 * median)),
        Focus::Target(_) => (0.0, 0.0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_values_teach_nothing() {
        assert!(Data::new(1, vec![0.1, 0.9], &[3.0, 3.0], &[], Focus::Best).is_none());
    }
}
