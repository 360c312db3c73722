//! Points as rows of features, and the distance between such rows.

use super::{Column, Point, Space};

pub(crate) fn features_of(space: &Space, point: &Point) -> Vec<f64> {
    let mut features = vec![0.0; space.columns().len()];
    space.encode(point, &mut features);
    features
}

/// Between features. No column adds more than 1, which is what two different categories add.
pub(crate) fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| ((a - b) * (a - b)).min(1.0)).sum()
}

impl Column {
    /// Whether it is numeric with enough levels that its ends are extremes, not ordinary choices.
    pub(crate) fn has_interior(&self) -> bool {
        !self.categorical && self.levels.is_none_or(|levels| levels > 5)
    }
}
