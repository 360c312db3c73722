//! Distances between features, in the terms that the user defined a parameter in.

use serde::Serialize;
use utoipa::ToSchema;

use super::Space;

/// What a length along a parameter is counted in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum LengthUnit {
    /// The parameter's own unit.
    Value,
    /// A ratio of two values, on a log scale.
    Factor,
    /// Places in an ordinal's list.
    Ranks,
    /// Any two categories are 1 apart.
    Mismatch,
}

impl Space {
    /// The length that a difference of `share` in the parameter's feature stands for.
    pub fn length(&self, parameter: usize, share: f64) -> (f64, LengthUnit) {
        let parameter = &self.parameters[parameter];
        let Some(range) = parameter.range() else {
            return match parameter.levels().filter(|_| !parameter.is_categorical()) {
                Some(levels) => (share * (levels - 1) as f64, LengthUnit::Ranks),
                None => (share, LengthUnit::Mismatch),
            };
        };
        let spanned = parameter.feature(range.max) - parameter.feature(range.min);
        let share = if spanned > 0.0 { share / spanned } else { 0.0 };
        match range.log {
            true => ((range.max / range.min).powf(share).min(f64::MAX), LengthUnit::Factor),
            false => ((share * (range.max - range.min)).min(f64::MAX), LengthUnit::Value),
        }
    }
}
