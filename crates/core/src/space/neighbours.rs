//! The points that are one discrete move away from another.

use std::collections::HashSet;

use rand::RngExt;
use rand::seq::{SliceRandom, index};

use super::block::Block;
use super::parameter::Parameter;
use super::range::Range;
use super::{Point, Region};
use crate::Rng;

const MAX_NEIGHBOURS: usize = 192;
/// Repairs cost far more than other moves.
const MAX_REPAIRS: usize = 16;
const MAX_CATEGORIES: usize = 64;
const COARSE_LEVELS: usize = 16;

impl Parameter {
    /// Its range, if that is fine enough to follow the gradient and leave only the last step to discrete moves.
    pub(super) fn fine_range(&self) -> Option<&Range> {
        self.range().filter(|range| range.levels().is_none_or(|levels| levels > COARSE_LEVELS))
    }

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
        let reach = if self.fine_range().is_some() { 1 } else { levels };
        if self.period().is_some() {
            let strides = std::iter::successors(Some(1), |stride| Some(2 * stride));
            for stride in strides.take_while(|&stride| stride <= reach.min(levels / 2)) {
                [stride, levels - stride]
                    .map(|up| self.value_at((level + up) % levels))
                    .into_iter()
                    .for_each(&mut visit);
            }
            return;
        }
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
        let places = self.places();
        let mut moves = Vec::new();
        for (index, (parameter, &value)) in parameters.iter().zip(&point.0).enumerate() {
            if self.held[index].is_some() || value.is_nan() {
                continue;
            }
            parameter.moves(value, rng, |to| moves.push((index, to)));
            // Under `nonzero`, going to or from 0 is a move of its own.
            match places[index]
                .filter(|(block, member)| block.is_switch(*member) && !parameter.has_zero_gap())
            {
                Some((block, member)) if value == 0.0 => {
                    moves.push((index, block.switched_on(member, rng)))
                }
                Some(_) => moves.push((index, 0.0)),
                None => {}
            }
        }
        moves.shuffle(rng);
        let (mut neighbours, mut repairs) = (Vec::new(), 0);
        for (index, to) in moves.into_iter().take(2 * MAX_NEIGHBOURS) {
            let mut moved = point.clone();
            moved.0[index] = to;
            self.settle(&mut moved, |child| parameters[child].quantile(rng.random()));
            if let Some((block, member)) = places[index] {
                for values in make_up(block, block.gather(&moved.0), member, &mut repairs, rng) {
                    let mut point = moved.clone();
                    block.scatter(&values, &mut point.0);
                    self.settle(&mut point, |child| parameters[child].quantile(rng.random()));
                    neighbours.push(point);
                }
            } else {
                neighbours.push(moved);
            }
            if neighbours.len() >= MAX_NEIGHBOURS {
                break;
            }
        }
        if self.rules.blocks.is_empty() {
            return neighbours;
        }
        let mut seen = HashSet::from([point]);
        neighbours.iter().filter(|neighbour| seen.insert(neighbour)).cloned().collect()
    }
}

/// Legal values in which other members of the block make up for the move of this one, if they have to.
fn make_up(
    block: &Block,
    mut values: Vec<f64>,
    member: usize,
    repairs: &mut usize,
    rng: &mut Rng,
) -> Vec<Vec<f64>> {
    if block.holds(&values) {
        return vec![values];
    }
    // A part that leaves a mixture can hand its amount to any other, also to an unused one.
    let mut found = block.trades(&values, member, if values[member] == 0.0 { 16 } else { 6 }, rng);
    if found.is_empty() && *repairs < MAX_REPAIRS {
        *repairs += 1;
        let mut locks = block.locks();
        locks[member] = true;
        found.extend(block.repair_within(2, &mut values, &locks, rng).then_some(values));
    }
    found
}
