//! Learning curves, and what they say of where a stopped trial was heading.
//!
//! Its last value comes from early in a curve. Beside other trials' final values, that would show the model a cliff
//! where there is none, so it is shifted by how far completed trials typically moved from the same step to their end.

use std::sync::Arc;

use crate::numerics::sorted;

/// What one completed trial reported, and where it ended.
#[derive(Debug)]
pub struct Curve {
    /// By metric: steps and values, in order of step.
    reports: Vec<Vec<(u64, f64)>>,
    last_step: Option<u64>,
    /// By metric, with NaN where there is none.
    ends: Vec<f64>,
}

impl Curve {
    /// `reports` come in order of step. Their values, like `ends`, are by metric, with NaN where there is none.
    pub fn new(reports: impl IntoIterator<Item = (u64, Vec<f64>)>, ends: Vec<f64>) -> Self {
        let mut curve = Self { reports: vec![Vec::new(); ends.len()], last_step: None, ends };
        for (step, values) in reports {
            curve.last_step = Some(step);
            for (reports, value) in curve.reports.iter_mut().zip(values) {
                reports.extend(value.is_finite().then_some((step, value)));
            }
        }
        curve
    }

    /// From its last report up to `step` to its end, if it got as far.
    fn change_from(&self, step: u64, metric: usize) -> Option<f64> {
        self.last_step.filter(|&last| last >= step)?;
        let reports = &self.reports[metric];
        let (_, then) = reports[..reports.partition_point(|report| report.0 <= step)].last()?;
        Some(self.ends[metric] - then).filter(|change| change.is_finite())
    }
}

/// The curves that stopped trials are judged by.
#[derive(Debug, Default)]
pub struct Curves(pub Vec<Arc<Curve>>);

impl Curves {
    /// The median change of a metric from `step` to the end. `None` if no curve tells.
    pub fn remaining(&self, step: u64, metric: usize) -> Option<f64> {
        let changes = sorted(self.0.iter().filter_map(|curve| curve.change_from(step, metric)));
        let low = changes[changes.len().checked_sub(1)? / 2];
        Some(low.midpoint(changes[changes.len() / 2]))
    }

    /// About how much memory they hold.
    pub fn bytes(&self) -> usize {
        16 * self.0.iter().flat_map(|curve| &curve.reports).map(Vec::capacity).sum::<usize>()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NONE: f64 = f64::NAN;

    fn curve(reports: &[(u64, [f64; 2])], ends: [f64; 2]) -> Arc<Curve> {
        let reports = reports.iter().map(|(step, values)| (*step, values.to_vec()));
        Arc::new(Curve::new(reports, ends.to_vec()))
    }

    #[test]
    fn each_metric_counts_from_its_last_report_among_the_curves_that_got_as_far() {
        let curves = Curves(vec![
            curve(&[(1, [9.0, 0.25]), (3, [6.0, NONE]), (8, [2.0, 0.5])], [1.0, 1.0]),
            curve(&[(2, [8.0, NONE]), (4, [5.0, NONE])], [4.0, NONE]),
        ]);
        let at = |step| [0, 1].map(|metric| curves.remaining(step, metric));
        assert_eq!(at(0), [None, None]);
        assert_eq!(at(1), [Some(-8.0), Some(0.75)]);
        assert_eq!(at(3), [Some(-4.5), Some(0.75)]);
        assert_eq!(at(5), [Some(-5.0), Some(0.75)]);
        assert_eq!(at(9), [None, None]);
    }
}
