//! Listing every point of a small finite region.

use super::{Point, Region};

impl Region<'_> {
    /// All points, if there are at most `limit`.
    pub fn enumerate(&self, limit: usize) -> Option<Vec<Point>> {
        let parameters = &self.space.parameters;
        let plain = (0..parameters.len()).filter(|&index| parameters[index].when.is_empty());
        let levels = |index: usize| {
            if self.held[index].is_some() { Some(1) } else { parameters[index].levels() }
        };
        plain.clone().try_fold(1_usize, |size, index| {
            size.checked_mul(levels(index)?).filter(|&size| size <= limit)
        })?;

        let mut points = vec![vec![f64::NAN; parameters.len()]];
        for index in plain.chain(self.space.conditional.iter().copied()) {
            let mut grown = Vec::new();
            for mut values in points {
                if parameters[index].is_active(&values) {
                    let levels = levels(index)
                        .filter(|&levels| levels <= limit.saturating_sub(grown.len()))?;
                    for level in 0..levels {
                        values[index] =
                            self.held[index].unwrap_or_else(|| parameters[index].value_at(level));
                        grown.push(values.clone());
                    }
                } else {
                    grown.push(values);
                }
            }
            points = grown;
        }
        (points.len() <= limit).then(|| points.into_iter().map(Point).collect())
    }
}
