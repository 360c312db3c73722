//! Lists the legal values of a small finite block, pruning by what each row can still reach.

use std::sync::atomic::Ordering::Relaxed;

use super::{Block, Entry, Supply};
use crate::rules::logic::TOLERANCE;
use crate::rules::sum::or_zero;

/// The work after which listing gives up, beside what the listed points themselves take.
const BUDGET: usize = 400_000;

struct Lister<'a> {
    block: &'a Block,
    values: Vec<f64>,
    /// The least and most that each row can still come to, and the rounding error in those.
    reach: Vec<(f64, f64, f64)>,
    found: Vec<Vec<f64>>,
    limit: usize,
    budget: usize,
}

impl Block {
    /// All legal values, if there are at most `limit` and finding them takes little work.
    pub fn list(&self, limit: usize) -> Option<Vec<Vec<f64>>> {
        if let Supply::List(all) = &self.supply {
            return (all.len() <= limit).then(|| all.clone());
        }
        if limit < self.unlisted_below.load(Relaxed) {
            return None;
        }
        let constants = self
            .rows
            .iter()
            .map(|row| (row.sum.constant, row.sum.constant, 1e-11 * row.sum.constant.abs()));
        let mut reach: Vec<_> = constants.collect();
        for (member, role) in self.roles.iter().enumerate() {
            for entry in &role.entries {
                let ((least, most), row) = (self.span(member, entry), &mut reach[entry.row]);
                *row = (row.0 + least, row.1 + most, row.2 + 1e-11 * least.abs().max(most.abs()));
            }
        }
        let mut lister = Lister {
            block: self,
            values: self.blank(),
            reach,
            found: Vec::new(),
            limit,
            budget: BUDGET,
        };
        let finished = lister.extend(0).is_some();
        if !finished {
            // The search is the same up to here for any limit, so remembering its end changes no answer.
            self.unlisted_below.fetch_max(
                if lister.found.len() > limit { limit + 1 } else { usize::MAX },
                Relaxed,
            );
        }
        finished.then_some(lister.found)
    }

    /// The least and most that a member can add to a row.
    fn span(&self, member: usize, entry: &Entry) -> (f64, f64) {
        let parameter = &self.parameters[member];
        let (mut min, mut max) =
            self.held[member].map_or(parameter.bounds(), |held| (or_zero(held), or_zero(held)));
        if !parameter.when.is_empty() || (parameter.has_zero_gap() && self.held[member].is_none()) {
            (min, max) = (min.min(0.0), max.max(0.0));
        }
        let (a, b) = (entry.value * min, entry.value * max);
        (a.min(b) + entry.count.min(0.0), a.max(b) + entry.count.max(0.0))
    }
}

impl Lister<'_> {
    /// Tries every value of this member and of all later ones. None if the listing has to stop.
    fn extend(&mut self, member: usize) -> Option<()> {
        let block = self.block;
        let Some(parameter) = block.parameters.get(member) else {
            if block.holds(&self.values) {
                self.found.push(self.values.clone());
                self.budget += 8 * block.cost;
            }
            self.budget = self.budget.checked_sub(block.cost)?;
            return (self.found.len() <= self.limit).then_some(());
        };
        if !parameter.is_active(&self.values) {
            return self.assign(member, f64::NAN);
        }
        if let Some(held) = block.held[member] {
            return self.assign(member, held);
        }
        if parameter.has_zero_gap() {
            self.assign(member, 0.0)?;
        }
        let ((mut low, mut high), mut noise) = (parameter.bounds(), 0.0_f64);
        for entry in block.roles[member].entries.iter().filter(|entry| entry.value != 0.0) {
            let ((least, most), (lowest, highest, error)) =
                (block.span(member, entry), self.reach[entry.row]);
            let top = least - lowest - entry.count.min(0.0);
            let bottom = if block.rows[entry.row].is_equality() {
                most - highest - entry.count.max(0.0)
            } else {
                f64::NEG_INFINITY
            };
            let (a, b) = (bottom / entry.value, top / entry.value);
            let (a, b) = if entry.value > 0.0 { (a, b) } else { (b, a) };
            (low, high) = (low.max(a), high.min(b));
            noise = noise.max(error / entry.value.abs());
        }
        if parameter.levels().is_none() {
            return if high - low < -noise {
                Some(())
            } else {
                self.assign_only(member, low, high)
            };
        }
        let first = parameter.level_near(low).max(usize::from(parameter.has_zero_gap()));
        (first..=parameter.level_near(high))
            .try_for_each(|level| self.assign(member, parameter.value_at(level)))
    }

    /// A continuous member is finite only where the rows leave it a single value.
    fn assign_only(&mut self, member: usize, low: f64, high: f64) -> Option<()> {
        ((high - low).abs() <= TOLERANCE * low.abs()).then_some(())?;
        let (value, before) = (format!("{low:.12e}").parse().unwrap_or(low), self.found.len());
        self.assign(member, self.block.parameters[member].nearest(value))?;
        // If that value fails, rounding may be to blame, so nothing is proven.
        (self.found.len() > before).then_some(())
    }

    fn assign(&mut self, member: usize, value: f64) -> Option<()> {
        let block = self.block;
        let role = &block.roles[member];
        self.budget = self.budget.checked_sub(1 + role.entries.len() + role.knots.len())?;
        self.values[member] = value;
        let shift = |reach: &mut [(f64, f64, f64)], sign: f64| {
            for entry in &role.entries {
                let (least, most) = block.span(member, entry);
                let part = entry.part(value);
                reach[entry.row].0 += sign * (part - least);
                reach[entry.row].1 += sign * (part - most);
            }
        };
        shift(&mut self.reach, 1.0);
        let mut possible = role.entries.iter().all(|entry| {
            let (lowest, highest, noise) = self.reach[entry.row];
            lowest <= noise && (highest >= -noise || !block.rows[entry.row].is_equality())
        });
        for &knot in &role.knots {
            let members = &block.knot_members[knot];
            if possible && members.last() == Some(&member) {
                self.budget = self.budget.checked_sub(block.cost / block.clauses.len())?;
                possible = block.knots[knot].holds(&self.values);
            }
        }
        if possible {
            self.extend(member + 1)?;
        }
        shift(&mut self.reach, -1.0);
        Some(())
    }
}
