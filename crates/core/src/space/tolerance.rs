//! Whether what a trial ran may be run now.
//!
//! A recipe as it was really made is seldom exactly legal: 100.3 is dispensed at a bound of 100, and a mixture sums
//! to 99.9. Only floats have such errors. A value that was suggested beyond a present bound or rule is no error.

use super::parameter::Parameter;
use super::point::same;
use super::{Point, Space};

/// Measuring error, as a share of the value.
const OF_VALUE: f64 = 0.01;
/// The most that it is, as a share of the range: 1 % of 300 K is much between 295 and 305.
const MOST_OF_RANGE: f64 = 0.05;
/// The least at a bound, which may be 0. Rules get none, since to them a trace is not nothing.
const LEAST_OF_RANGE: f64 = 0.005;

impl Parameter {
    fn error(&self, value: f64, least_of_range: f64) -> f64 {
        let Some(range) = self.range().filter(|range| !range.integer && !value.is_nan()) else {
            return 0.0;
        };
        let extent = range.slope(range.nearest(value));
        (OF_VALUE * value.abs()).max(least_of_range * extent).min(MOST_OF_RANGE * extent)
    }

    fn is_near(&self, value: f64, other: f64) -> bool {
        same(value, other) || (value - other).abs() <= self.error(other, LEAST_OF_RANGE)
    }

    /// Legal, or between two steps, as a `fixed` value may be.
    fn spans(&self, value: f64) -> bool {
        self.allows(value)
            || self.range().is_some_and(|range| {
                (range.min..=range.declared_max).contains(&value)
                    && (!range.integer || value.fract() == 0.0)
            })
    }

    fn nearly_spans(&self, value: f64) -> bool {
        self.range().is_some_and(|range| {
            self.is_near(value, range.nearest(value)) || self.is_near(value, range.declared_max)
        })
    }
}

impl Space {
    /// Whether `ran` keeps to the bounds, categories and rules, allowing for measuring error.
    /// `suggested` is what was handed out, if anything was.
    pub fn admits_run(&self, ran: &Point, suggested: Option<&Point>) -> bool {
        let active = self.without_inactive(&ran.0);
        // What was suggested, if these parameters were run as it said.
        let followed = |indices: &[usize]| {
            suggested.filter(|suggested| {
                indices.iter().all(|&at| self.parameters[at].is_near(ran.0[at], suggested.0[at]))
            })
        };
        let fits = |(index, (parameter, &value)): (usize, (&Parameter, &f64))| {
            let meant = || followed(&[index]).map(|suggested| suggested.0[index]);
            if !parameter.is_active(&active) {
                // Logs hold values that played no part. One that was suggested did, until an edit.
                return value.is_nan() || value == 0.0 || meant().is_none();
            }
            parameter.spans(value)
                || (parameter.nearly_spans(value) && meant().is_none_or(|x| parameter.spans(x)))
        };
        let error = |index: usize| self.parameters[index].error(active[index], 0.0);
        self.parameters.iter().zip(&ran.0).enumerate().all(fits)
            && self.rules.clauses.iter().all(|clause| {
                let holds = |meant: &Point| clause.logic.holds(&self.without_inactive(&meant.0));
                clause.logic.holds(&active)
                    || (followed(&clause.parameters).is_none_or(holds)
                        && clause.logic.nearly_holds(&active, &error))
            })
    }

    /// Whether the parameter has a value within its bounds that is not even near one of its steps.
    pub fn is_between_steps(&self, point: &Point, parameter: usize) -> bool {
        let (value, parameter) = (point.0[parameter], &self.parameters[parameter]);
        parameter.spans(value) && !parameter.is_near(value, parameter.nearest(value))
    }
}
