//! Listing every point of a small finite region.

use super::{Point, Region};

impl Region<'_> {
    /// All points, if there are at most `limit` and finding them takes little work.
    pub fn enumerate(&self, limit: usize) -> Option<Vec<Point>> {
        if self.empty {
            return Some(Vec::new());
        }
        let parameters = &self.space.parameters;
        let places = self.places();
        let unruled = || self.space.parents_first().filter(|&index| places[index].is_none());
        let levels = |index: usize| {
            if self.held[index].is_some() { Some(1) } else { parameters[index].levels() }
        };

        let mut room = limit;
        for index in unruled().filter(|&index| parameters[index].when.is_empty()) {
            room = Some(room / levels(index)?).filter(|&room| room > 0)?;
        }
        let mut points = vec![Point(vec![f64::NAN; parameters.len()])];
        for block in &self.rules.blocks {
            let all = block.list(room)?;
            room /= all.len().max(1);
            let pairs = points
                .iter()
                .flat_map(|point| all.iter().map(move |values| (point.clone(), values)));
            let joined = pairs.map(|(mut point, values)| {
                block.scatter(values, &mut point.0);
                point
            });
            points = joined.collect();
        }
        for index in unruled() {
            let value = |level: usize| {
                self.held[index].unwrap_or_else(|| parameters[index].value_at(level))
            };
            for at in 0..points.len() {
                if parameters[index].is_active(&points[at].0) {
                    for level in 1..levels(index)
                        .filter(|&levels| levels - 1 <= limit.saturating_sub(points.len()))?
                    {
                        points[at].0[index] = value(level);
                        points.push(points[at].clone());
                    }
                    points[at].0[index] = value(0);
                }
            }
        }
        Some(points)
    }
}
