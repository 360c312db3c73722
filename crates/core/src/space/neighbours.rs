//! The points that are one discrete move away from another.

use rand::RngExt;
use rand::seq::{SliceRandom, index};

use super::parameter::Parameter;
use super::{Point, Region};
use crate::Rng;

const MAX_NEIGHBOURS: usize = 192;
const MAX_CATEGORIES: usize = 64;
/// Ranges with more levels than this follow the gradient, and leave only the last step to discrete moves.
pub(super) const COARSE_LEVELS: usize = 16;

impl Parameter {
    /// Calls `visit` with the values that are one move away from this one.
    fn moves(&self, value: f64, rng: &mut Rng, mut visit: impl FnMut(f64)) {
        if self.has_zero_gap() {
            let (min, max) = self.bounds();
            if value == 0.0 {
                return [min, self.nearest(min + rng.random::<f64>() * (max - min))]
                    .into_iter()
                    .for_each(visit);
            }
            visit(0.0);
        }
        let Some(levels) = self.levels() else { return };
        let (level, first) = (self.level_near(value), usize::from(self.has_zero_gap()));
        if self.is_categorical() {
            let others = index::sample(rng, levels - 1, MAX_CATEGORIES.min(levels - 1));
            return others
                .iter()
                .for_each(|other| visit(self.value_at(other + usize::from(other >= level))));
        }
        let reach = if self.range().is_some() && levels > COARSE_LEVELS { 1 } else { levels };
        // Doubling strides, which end on the first and the last level.
        for (room, sign) in [(level - first, -1), (levels - 1 - level, 1)] {
            let mut stride = 1;
            while stride <= reach && stride < 2 * room {
                visit(self.value_at(level.saturating_add_signed(sign * stride.min(room) as isize)));
                stride *= 2;
            }
        }
    }
}

impl Region<'_> {
    /// Legal points one discrete move away: a random choice of them if there are many.
    pub fn neighbours(&self, point: &Point, rng: &mut Rng) -> Vec<Point> {
        let parameters = &self.space.parameters;
        let mut moves = Vec::new();
        for (index, (parameter, &value)) in parameters.iter().zip(&point.0).enumerate() {
            if self.held[index].is_none() && !value.is_nan() {
                parameter.moves(value, rng, |to| moves.push((index, to)));
            }
        }
        if moves.len() > MAX_NEIGHBOURS {
            moves = moves.partial_shuffle(rng, MAX_NEIGHBOURS).0.to_vec();
        }
        let moved = moves.into_iter().map(|(index, to)| {
            let mut values = point.0.clone();
            values[index] = to;
            self.space.settle(&mut values, |child| parameters[child].quantile(rng.random()));
            Point(values)
        });
        moved.collect()
    }
}
