//! One checked parameter, and what differs between its kinds.

use std::sync::Arc;

use serde_json::Value;

use super::choices::Choices;
use super::circle;
use super::range::{EXACT, Range};
use crate::rules::logic::is_among;

/// The code of an inactive category, and the feature of an inactive number.
const INACTIVE_CODE: f64 = -1.0;
pub(super) const MIDDLE: f64 = 0.5;

#[derive(Clone, Debug)]
pub(super) enum Domain {
    Range(Range),
    Choices(Arc<Choices>),
}

/// One key of a `when`: the parent must hold one of these values, which are sorted.
#[derive(Clone, Debug)]
pub(super) struct Condition {
    pub parent: usize,
    pub values: Vec<f64>,
}

#[derive(Clone, Debug)]
pub(super) struct Parameter {
    pub name: String,
    pub domain: Domain,
    pub when: Vec<Condition>,
    /// Its first column among the model's inputs.
    pub column: usize,
}

/// A number as JSON, without `.0` if it is whole.
pub(super) fn plain_number(value: f64) -> Value {
    if value.fract() == 0.0 && value.abs() <= EXACT {
        Value::from(value as i64)
    } else {
        Value::from(value)
    }
}

impl Parameter {
    pub fn range(&self) -> Option<&Range> {
        match &self.domain {
            Domain::Range(range) => Some(range),
            Domain::Choices(_) => None,
        }
    }

    /// Its range, if that is periodic.
    pub fn period(&self) -> Option<&Range> {
        self.range().filter(|range| range.periodic)
    }

    pub fn choices(&self) -> Option<&Choices> {
        match &self.domain {
            Domain::Range(_) => None,
            Domain::Choices(choices) => Some(choices),
        }
    }

    pub fn is_categorical(&self) -> bool {
        self.choices().is_some_and(|choices| !choices.ordered)
    }

    /// Whether a point holds the user's own number, as opposed to a code.
    pub fn is_numeric(&self) -> bool {
        self.choices().is_none_or(|choices| choices.ladder().is_some())
    }

    /// Whether 0 is legal and lies apart from the other values.
    pub fn has_zero_gap(&self) -> bool {
        self.range().is_some_and(|range| range.zero)
    }

    /// Whether its `when` holds, given parents that are NaN where inactive.
    pub fn is_active(&self, values: &[f64]) -> bool {
        self.when.iter().all(|condition| is_among(values[condition.parent], &condition.values))
    }

    /// How many values it has; None if continuous.
    pub fn levels(&self) -> Option<usize> {
        match &self.domain {
            Domain::Range(range) => range.levels(),
            Domain::Choices(choices) => Some(choices.values.len()),
        }
    }

    pub fn step(&self) -> Option<f64> {
        Some(self.range()?.grid.as_ref()?.step)
    }

    pub fn value_at(&self, level: usize) -> f64 {
        match &self.domain {
            Domain::Range(range) => range.value_at(level),
            Domain::Choices(choices) => choices.value_at(level),
        }
    }

    pub fn level_near(&self, value: f64) -> usize {
        match &self.domain {
            Domain::Range(range) => range.level_near(value),
            Domain::Choices(choices) => choices.level_near(value),
        }
    }

    /// The smallest and largest value, leaving aside the 0 of `allow_zero`.
    pub fn bounds(&self) -> (f64, f64) {
        match &self.domain {
            Domain::Range(range) => (range.min, range.max),
            Domain::Choices(choices) => {
                (choices.value_at(0), choices.value_at(choices.values.len() - 1))
            }
        }
    }

    pub fn nearest(&self, value: f64) -> f64 {
        match &self.domain {
            Domain::Range(range) => range.nearest(value),
            Domain::Choices(choices) => choices.value_at(choices.level_near(value)),
        }
    }

    pub fn allows(&self, value: f64) -> bool {
        self.nearest(value) == value
    }

    /// The value at quantile `unit` of its natural distribution.
    pub fn quantile(&self, unit: f64) -> f64 {
        match &self.domain {
            Domain::Range(range) => range.quantile(unit),
            Domain::Choices(choices) => {
                let levels = choices.values.len();
                choices.value_at(((unit * levels as f64) as usize).min(levels - 1))
            }
        }
    }

    /// As `quantile`, between two numbers and without the 0 of `allow_zero`.
    pub fn quantile_between(&self, low: f64, high: f64, unit: f64) -> f64 {
        match &self.domain {
            Domain::Range(range) => range.quantile_between(low, high, unit),
            Domain::Choices(choices) => {
                let (first, last) = (choices.level_near(low), choices.level_near(high));
                choices.value_at(
                    (first + (unit * (last + 1).saturating_sub(first) as f64) as usize).min(last),
                )
            }
        }
    }

    /// The change of the value for a unit change of the feature.
    pub fn slope(&self, value: f64) -> f64 {
        self.range().map_or_else(|| self.bounds().1 - self.bounds().0, |range| range.slope(value))
    }

    /// Its first column's value, or its turn if it is periodic.
    pub fn feature(&self, value: f64) -> f64 {
        match &self.domain {
            Domain::Choices(choices) if !choices.ordered => {
                if value.is_nan() {
                    INACTIVE_CODE
                } else {
                    value
                }
            }
            _ if value.is_nan() => MIDDLE,
            Domain::Range(range) => range.feature(value),
            Domain::Choices(choices) => {
                choices.rank(value) / (choices.values.len() - 1).max(1) as f64
            }
        }
    }

    /// The legal value nearest to a row of features; None for a code that is no present category.
    pub fn value_near(&self, features: &[f64]) -> Option<f64> {
        let feature = features[self.column];
        match &self.domain {
            Domain::Range(range) if range.periodic => {
                Some(range.nearest_around(circle::turn(&features[self.column..])))
            }
            Domain::Range(range) => Some(range.nearest(range.unscale(feature))),
            Domain::Choices(choices) if choices.ordered => {
                let last = choices.values.len() - 1;
                Some(choices.value_at(((feature * last as f64 + 0.5) as usize).min(last)))
            }
            Domain::Choices(_) => self.allows(feature).then_some(feature),
        }
    }

    /// The value as JSON; None if it is inactive or a retired category.
    pub fn print(&self, value: f64) -> Option<Value> {
        match &self.domain {
            _ if value.is_nan() => None,
            Domain::Range(range) if !range.integer => Some(Value::from(value + 0.0)),
            Domain::Choices(choices) if self.allows(value) => {
                Some(choices.values[choices.level_near(value)].clone())
            }
            _ => self.is_numeric().then(|| plain_number(value)),
        }
    }
}
