//! Points as rows of features, and the distance between such rows.

use super::{Column, Point, Space, circle};

pub(crate) fn features_of(space: &Space, point: &Point) -> Vec<f64> {
    let mut features = vec![0.0; space.columns().len()];
    space.encode(point, &mut features);
    features
}

/// Between features. No column adds more than 1, which is what two different categories add.
pub(crate) fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| ((a - b) * (a - b)).min(1.0)).sum()
}

/// Features that differ by less than this in every column are the same experiment, for most purposes.
pub(crate) const SAME_SPOT: f64 = 0.01;

/// Whether every column differs by less than `reach`. Most pairs are ruled out at the first.
pub(crate) fn is_within(a: &[f64], b: &[f64], reach: f64) -> bool {
    a.iter().zip(b).all(|(a, b)| (a - b).abs() < reach)
}

impl Space {
    /// The columns that hold the parameters themselves. The others hold descriptors, which follow from them.
    pub(crate) fn own_columns(&self) -> impl Iterator<Item = (usize, &Column)> {
        let own = self.parameters.iter().flat_map(|parameter| {
            parameter.column..=parameter.column + usize::from(parameter.period().is_some())
        });
        own.map(|k| (k, &self.columns[k]))
    }

    /// Those of them that have a rim and an inside.
    pub(crate) fn interior_columns(&self) -> impl Iterator<Item = usize> {
        self.own_columns().filter(|(_, column)| column.has_interior()).map(|(k, _)| k)
    }
}

impl Column {
    /// The share of a parameter's 1/ℓ², in units of its range, that a weight of 1 on this column makes.
    pub(crate) fn sharpness(&self) -> f64 {
        if self.periodic { circle::LENGTH.powi(2) / 2.0 } else { 1.0 }
    }

    /// Whether it is numeric with enough levels that its ends are extremes, not ordinary choices.
    fn has_interior(&self) -> bool {
        !self.categorical && !self.periodic && self.levels.is_none_or(|levels| levels > 5)
    }
}
