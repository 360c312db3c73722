//! A random walk inside the legal region: hit-and-run along sparse directions that keep every equality.
//!
//! On each line the next point is drawn uniformly between the linear limits, and the interval shrinks towards the
//! present point while a draw breaks another rule (slice sampling). Both keep the uniform distribution.

use rand::RngExt;

use super::Block;
use crate::Rng;
use crate::rules::sum::Term;

/// How often a move that could switch a member off does so.
const ZERO_SHARE: f64 = 0.25;
const MAX_SHRINKS: usize = 8;
/// The most steps of one member that are tried in search of a whole number of steps for its partners.
const MAX_STRIDE: usize = 24;

pub(super) struct Walk<'a> {
    block: &'a Block,
    locks: &'a [bool],
    /// The members that are not locked, in the form that `partner` takes.
    free: Vec<Term>,
    pub values: Vec<f64>,
    /// The value and size of each row, kept up to date by each move.
    sums: Vec<(f64, f64)>,
    direction: Vec<Term>,
    /// The members to change and their new values; after `swap`, their old ones.
    changes: Vec<Term>,
    /// The steps of the last direction did not fit together.
    jammed: bool,
    /// Zero between uses.
    rates: Vec<f64>,
}

impl<'a> Walk<'a> {
    pub fn new(block: &'a Block, locks: &'a [bool], values: Vec<f64>) -> Walk<'a> {
        let free =
            (0..locks.len()).filter(|&member| !locks[member]).map(|member| (member, 1.0)).collect();
        let rates = vec![0.0; block.rows.len()];
        Walk {
            block,
            locks,
            free,
            values,
            sums: Vec::new(),
            direction: Vec::new(),
            changes: Vec::new(),
            jammed: false,
            rates,
        }
    }

    /// Enough moves to forget the start, and enough to set two samples apart.
    pub fn lengths(&self) -> (usize, usize) {
        let block = self.block;
        // What a sparse mixture has to forget is the few parts in use.
        let in_use = self
            .free
            .iter()
            .filter(|term| !block.roles[term.0].switch || self.values[term.0] != 0.0);
        let counted = block.rows.iter().any(|row| !row.sum.counts.is_empty());
        let size = self.free.len().min(if counted { 12 + in_use.count() } else { usize::MAX });
        let repairs = block.roles.iter().any(|role| role.bound_to_curve);
        let work = if block.knots.is_empty() {
            1 + block.cost / block.roles.len() / 4
        } else {
            block.cost
        };
        let mixing = if repairs { 2 * size } else { 4 * size * (size + 2).ilog2() as usize };
        (
            mixing.min(40_000 / work + 1),
            (2 * size).min(if repairs { 4 } else { 64 }).min(4_000 / work + 1),
        )
    }

    pub fn advance(&mut self, moves: usize, rng: &mut Rng) {
        self.refresh();
        for _ in 0..moves {
            self.step(rng);
        }
    }

    fn refresh(&mut self) {
        self.sums.clear();
        self.sums.extend(self.block.rows.iter().map(|row| row.sum.measure(&self.values)));
    }

    fn step(&mut self, rng: &mut Rng) {
        let block = self.block;
        let mut member = self.free[rng.random_range(0..self.free.len())].0;
        if block.roles[member].switch && self.values[member] == 0.0 && rng.random_bool(0.75) {
            member = block
                .partner(&self.free, &self.values, self.locks, true, rng)
                .map_or(member, |term| term.0);
        }
        let role = &block.roles[member];
        if self.values[member].is_nan() {
            return;
        }
        if role.parent || !block.parameters[member].is_numeric() {
            return self.jump(member, rng);
        }
        if role.switch && rng.random_bool(0.1) && self.exchange(member, rng) {
            return;
        }
        let moved = block.direction(member, &self.values, self.locks, &mut self.direction, rng)
            && self.slide(rng);
        if std::mem::take(&mut self.jammed) || (!moved && role.bound_to_curve) {
            self.jump(member, rng);
        }
    }

    /// Redraws a member, and repairs the others if that breaks a rule.
    fn jump(&mut self, member: usize, rng: &mut Rng) {
        let block = self.block;
        let mut values = self.values.clone();
        values[member] = block.draw_one(member, rng);
        block.settle(&mut values, rng);
        let mut locks = self.locks.to_vec();
        let locks_stay = (0..locks.len())
            .all(|at| !locks[at] || values[at].is_nan() == self.values[at].is_nan());
        locks[member] = true;
        if locks_stay && block.repair_within(1, &mut values, &locks, rng) {
            self.values = values;
            self.refresh();
        }
    }

    /// Switches one member off and another on, which keeps their count.
    fn exchange(&mut self, member: usize, rng: &mut Rng) -> bool {
        let block = self.block;
        let Some((other, _)) = block.partner(&self.free, &self.values, self.locks, false, rng)
        else {
            return false;
        };
        if !block.roles[other].switch || self.values[other] != 0.0 || self.values[member] == 0.0 {
            return false;
        }
        self.changes.clear();
        self.changes.extend([(member, 0.0), (other, block.switched_on(other, rng))]);
        self.try_changes()
    }

    /// Moves along `direction`. False if the point stays.
    fn slide(&mut self, rng: &mut Rng) -> bool {
        let block = self.block;
        let (lucky, rate) = self.direction[rng.random_range(0..self.direction.len())];
        if block.roles[lucky].switch && rng.random_bool(ZERO_SHARE) {
            return self.try_distance((lucky, 0.0), -self.values[lucky] / rate);
        }
        // The member with the coarsest steps is drawn, and the others follow.
        let coarseness = |&(member, rate): &Term| match block.parameters[member].range() {
            Some(range) => range
                .grid
                .as_ref()
                .map_or(f64::from(range.log) * f64::MIN_POSITIVE, |grid| grid.step / rate.abs()),
            None => f64::INFINITY,
        };
        let leading = self.direction.iter().max_by(|a, b| coarseness(a).total_cmp(&coarseness(b)));
        let Some(&(leader, rate)) = leading else { return false };
        let (parameter, from) = (&block.parameters[leader], self.values[leader]);
        let (back, forth) = self.interval();
        let (mut low, mut high) =
            (from + (back * rate).min(forth * rate), from + (back * rate).max(forth * rate));
        let step = parameter.step();
        let Some(steps) = step.map_or(Some(1), |step| self.stride(step / rate)) else {
            // Jumps are slow, and less even than slides.
            self.jammed = rng.random_bool(0.25);
            return false;
        };
        let stride = step.filter(|_| steps > 1).map(|step| step * steps as f64);
        for _ in 0..if back <= forth { MAX_SHRINKS } else { 0 } {
            let to = match stride {
                None => parameter.quantile_between(low, high, rng.random()),
                Some(stride) => {
                    let (first, last) = (
                        ((low - from) / stride - 1e-9).ceil(),
                        ((high - from) / stride + 1e-9).floor(),
                    );
                    parameter.nearest(
                        from + stride
                            * (first + (rng.random::<f64>() * (last - first + 1.0)).floor()),
                    )
                }
            };
            if to == from {
                break;
            }
            let distance = (to - from) / rate;
            if self.suits_log_scales(leader, distance, rng)
                && self.try_distance((leader, to), distance)
            {
                return true;
            }
            if !(low..=high).contains(&from) || block.roles[leader].bound_to_curve {
                break;
            }
            *(if to < from { &mut low } else { &mut high }) = to;
        }
        false
    }

    /// The distances along `direction` between which the bounds and the rows hold, counts aside.
    fn interval(&mut self) -> (f64, f64) {
        let block = self.block;
        let (mut back, mut forth) = (f64::NEG_INFINITY, f64::INFINITY);
        for &(member, rate) in &self.direction {
            let (min, max) = block.parameters[member].bounds();
            let (a, b) = ((min - self.values[member]) / rate, (max - self.values[member]) / rate);
            (back, forth) = (back.max(a.min(b)), forth.min(a.max(b)));
            block.roles[member]
                .entries
                .iter()
                .for_each(|entry| self.rates[entry.row] += entry.value * rate);
        }
        for entry in self.direction.iter().flat_map(|term| &block.roles[term.0].entries) {
            let rate = std::mem::take(&mut self.rates[entry.row]);
            if rate.abs() > 1e-12 * entry.value.abs() && !block.rows[entry.row].is_equality() {
                let reach = (-self.sums[entry.row].0).max(0.0) / rate;
                (back, forth) =
                    if rate > 0.0 { (back, forth.min(reach)) } else { (back.max(reach), forth) };
            }
        }
        (back, forth)
    }

    /// How often the leader's step, as a distance, must be taken to leave its followers on their steps too.
    fn stride(&self, distance: f64) -> Option<usize> {
        (1..=MAX_STRIDE).find(|&steps| {
            self.direction.iter().all(|&(member, rate)| {
                let count = self.block.parameters[member]
                    .step()
                    .map_or(0.0, |step| (steps as f64 * distance * rate / step).abs());
                (count - (count + 0.5) as u64 as f64).abs() <= 1e-9 * count
            })
        })
    }

    /// The Metropolis test that keeps followers on a log scale uniform in their logarithm.
    fn suits_log_scales(&self, leader: usize, distance: f64, rng: &mut Rng) -> bool {
        let mut ratio = 1.0;
        for &(member, rate) in &self.direction {
            let from = self.values[member];
            if member != leader
                && from > 0.0
                && self.block.parameters[member].range().is_some_and(|range| range.log)
            {
                ratio *= from / (from + distance * rate);
            }
        }
        ratio >= 1.0 || rng.random::<f64>() < ratio
    }

    fn try_distance(&mut self, lead: Term, distance: f64) -> bool {
        self.changes.clear();
        for &(member, rate) in &self.direction {
            let follow =
                || self.block.parameters[member].nearest(self.values[member] + distance * rate);
            self.changes.push(if member == lead.0 { lead } else { (member, follow()) });
        }
        self.try_changes()
    }

    /// Makes the changes, and takes them back if they break a rule.
    fn try_changes(&mut self) -> bool {
        let block = self.block;
        self.swap();
        let legal = self.changes.iter().map(|change| &block.roles[change.0]).all(|role| {
            role.entries.iter().all(|entry| {
                block.rows[entry.row].sense.accepts(self.sums[entry.row].0, self.sums[entry.row].1)
            }) && role.knots.iter().all(|&knot| block.knots[knot].holds(&self.values))
        });
        if !legal {
            self.swap();
        }
        legal
    }

    fn swap(&mut self) {
        for (member, value) in &mut self.changes {
            std::mem::swap(&mut self.values[*member], value);
            for entry in &self.block.roles[*member].entries {
                let (old, new) = (entry.part(*value), entry.part(self.values[*member]));
                let (sum, size) = &mut self.sums[entry.row];
                (*sum, *size) = (*sum + (new - old), *size + (new.abs() - old.abs()));
            }
        }
    }
}
