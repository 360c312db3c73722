//! About uniform legal values for a block: at random, or for a point of an initial design.

use rand::seq::IndexedRandom;

use super::walk::Walk;
use super::{Block, Supply};
use crate::Rng;
use crate::space::Point;

/// Blocks that rely on rejection keep about one draw in eight or more, so this many all but never run out.
const MAX_DRAWS: usize = 400;

impl Block {
    /// Overwrites the members of points that were drawn without regard to the rules.
    pub fn sample(&self, points: &mut [Point], rng: &mut Rng) {
        let locks = self.locks();
        let anchor = match &self.supply {
            Supply::List(all) => {
                return points.iter_mut().for_each(|point| {
                    all.choose(rng).into_iter().for_each(|v| self.scatter(v, &mut point.0))
                });
            }
            Supply::Rejection(anchor) => {
                for point in points {
                    let mut values = self.gather(&point.0);
                    let found = self.redraw_until_legal(MAX_DRAWS, &mut values, &locks, rng);
                    self.scatter(if found { &values } else { anchor }, &mut point.0);
                }
                return;
            }
            Supply::Walk(anchor) => anchor,
        };
        let mut walk = Walk::new(self, &locks, anchor.clone());
        let (mixing, spacing) = walk.lengths();
        // Fresh starts reach the parts of a region that no line connects.
        for run in points.chunks_mut((4 * mixing / spacing.max(1)).max(8)) {
            let mut start = self.gather(&run[0].0);
            if self.repair_within(2, &mut start, &locks, rng) {
                walk.values = start;
            }
            walk.advance(mixing, rng);
            for point in run {
                walk.advance(spacing, rng);
                // The walk's running sums are no proof.
                if !self.holds(&walk.values) {
                    walk.values.clone_from(anchor);
                }
                self.tidy(&mut walk.values, &locks);
                self.scatter(&walk.values, &mut point.0);
            }
        }
    }

    fn redraw_until_legal(
        &self,
        draws: usize,
        values: &mut [f64],
        locks: &[bool],
        rng: &mut Rng,
    ) -> bool {
        (0..draws).any(|draw| {
            if draw > 0 {
                self.draw(values, locks, rng);
            }
            self.holds(values)
        })
    }

    /// Makes a point of a design legal. A point that is legal stays, and any other is replaced by a uniform one, so
    /// the design stays uniform. Its categories are kept where the rules allow, so that they stay balanced.
    pub fn place(&self, point: &mut Point, unit: impl Fn(usize) -> f64, rng: &mut Rng) {
        let mut values = self.gather(&point.0);
        let mut locks = self.locks();
        if self.holds(&values) {
            return;
        }
        if let Some(mixture) = self.mixture(&values, unit, rng) {
            return self.scatter(&mixture, &mut point.0);
        }
        (0..locks.len()).for_each(|at| {
            locks[at] |= self.parameters[at].is_categorical() && !values[at].is_nan()
        });
        let numbers_left = locks.contains(&false);
        let keeps_categories = locks != self.locks();
        if numbers_left && keeps_categories {
            let mut drawn = values.clone();
            if matches!(self.supply, Supply::Rejection(_))
                && self.redraw_until_legal(32, &mut drawn, &locks, rng)
            {
                return self.scatter(&drawn, &mut point.0);
            }
            if self.repair(&mut values, &locks, rng) {
                let mut walk = Walk::new(self, &locks, values);
                walk.advance(walk.lengths().0, rng);
                if self.holds(&walk.values) {
                    self.tidy(&mut walk.values, &locks);
                    return self.scatter(&walk.values, &mut point.0);
                }
            }
        }
        self.sample(std::slice::from_mut(point), rng);
    }

    /// Maps the design's coordinates evenly onto a plain mixture: exponential variables over their sum are uniform on a
    /// simplex. None for any other block, and where an upper bound or another rule cuts the point off.
    fn mixture(
        &self,
        values: &[f64],
        unit: impl Fn(usize) -> f64,
        rng: &mut Rng,
    ) -> Option<Vec<f64>> {
        let mut equalities = self.rows.iter().filter(|row| row.is_equality());
        let (Some(row), None, Supply::Walk(_)) =
            (equalities.next(), equalities.next(), &self.supply)
        else {
            return None;
        };
        let mut values = values.to_vec();
        let mut parts = Vec::new();
        for &(member, a) in &row.sum.terms {
            if self.held[member].is_none() && !values[member].is_nan() {
                let role = &self.roles[member];
                let is_plain = a * row.sum.terms[0].1 > 0.0 && !role.switch && !role.parent;
                let range =
                    self.parameters[member].range().filter(|range| is_plain && !range.log)?;
                // Half a step lower gives the lowest step its full share.
                values[member] =
                    range.min - range.grid.as_ref().map_or(0.0, |grid| 0.5 * grid.step);
                parts.push((member, a, range, -(-unit(self.members[member])).ln_1p()));
            }
        }
        let scale = -row.sum.value(&values) / parts.iter().map(|part| part.3).sum::<f64>();
        let mut inside = true;
        for &(member, a, range, share) in &parts {
            values[member] += scale * share / a;
            inside &= values[member] <= range.max;
        }
        if !inside || !self.holds(&values) {
            return None;
        }
        parts
            .iter()
            .for_each(|&(member, _, range, _)| values[member] = values[member].max(range.min));
        self.round_relaxed(&mut values, rng).then_some(values)
    }
}
