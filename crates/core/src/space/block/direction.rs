//! Random directions along which every equality keeps its value, and few members move.

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::Block;
use crate::Rng;
use crate::rules::sum::{Term, merge};

const MAX_MEMBERS: usize = 48;

/// A combination of members, and its effect on each equality.
#[derive(Clone)]
struct Blend {
    members: Vec<Term>,
    effects: Vec<Term>,
}

impl Blend {
    fn effect(&self, row: usize) -> f64 {
        self.effects.iter().find(|effect| effect.0 == row).map_or(0.0, |effect| effect.1)
    }

    /// Adds as much of `other` as cancels the effect on `row`.
    fn cancel(&mut self, other: &Blend, row: usize) {
        let factor = -self.effect(row) / other.effect(row);
        if factor != 0.0 {
            let noise =
                1e-10 * self.effects.iter().fold(0.0, |most, effect| effect.1.abs().max(most));
            for (own, added) in
                [(&mut self.members, &other.members), (&mut self.effects, &other.effects)]
            {
                own.extend(added.iter().map(|&(at, amount)| (at, factor * amount)));
                merge(own);
            }
            self.effects.retain(|effect| effect.0 != row && effect.1.abs() > noise);
        }
    }
}

impl Block {
    fn equalities(&self, member: usize) -> impl Iterator<Item = Term> {
        let entries = self.roles[member].entries.iter();
        entries
            .filter(|entry| entry.value != 0.0 && self.rows[entry.row].is_equality())
            .map(|entry| (entry.row, entry.value))
    }

    /// A random one of `terms` that can move. With `in_use`, one that is not switched off: in a sparse mixture,
    /// moves among zeros would lead nowhere.
    pub(super) fn partner(
        &self,
        terms: &[Term],
        values: &[f64],
        locks: &[bool],
        in_use: bool,
        rng: &mut Rng,
    ) -> Option<Term> {
        let fits = |&&(member, _): &&Term| {
            let role = &self.roles[member];
            !(locks[member]
                || role.parent
                || values[member].is_nan()
                || (in_use && role.switch && values[member] == 0.0))
        };
        let (head, tail) = terms.split_at(rng.random_range(0..terms.len().max(1)));
        tail.iter().chain(head).find(fits).copied()
    }

    /// Fills `direction` with `first` and the members that must move with it. False if none was found.
    pub(super) fn direction(
        &self,
        first: usize,
        values: &[f64],
        locks: &[bool],
        direction: &mut Vec<Term>,
        rng: &mut Rng,
    ) -> bool {
        direction.clear();
        direction.push((first, 1.0));
        let mut equalities = self.equalities(first);
        let (row, a) = match (equalities.next(), equalities.next()) {
            (Some(only), None) => only,
            (Some(_), Some(_)) => return self.eliminate(values, locks, direction, rng),
            // Moves along an inequality mix faster than single ones where it leaves little room.
            (None, _) => match self.roles[first].entries.choose(rng) {
                Some(entry) if entry.value != 0.0 && rng.random() => (entry.row, entry.value),
                _ => return true,
            },
        };
        let in_equality = self.rows[row].is_equality();
        match self.partner(&self.rows[row].sum.terms, values, locks, rng.random(), rng) {
            Some((second, b))
                if second != first
                    && self.equalities(second).count() == usize::from(in_equality) =>
            {
                direction.push((second, -a / b));
                true
            }
            Some((second, _)) if second != first && in_equality => {
                self.eliminate(values, locks, direction, rng)
            }
            _ => !in_equality,
        }
    }

    /// Gaussian elimination with random pivots, until the direction disturbs no equality.
    fn eliminate(
        &self,
        values: &[f64],
        locks: &[bool],
        direction: &mut Vec<Term>,
        rng: &mut Rng,
    ) -> bool {
        let alone = |member: usize| Blend {
            members: vec![(member, 1.0)],
            effects: self.equalities(member).collect(),
        };
        let first = direction[0].0;
        let mut blend = alone(first);
        let mut pivots: Vec<(usize, Blend)> = Vec::new();
        let mut misses = 0;
        while let Some(&(row, _)) = blend.effects.choose(rng) {
            if misses > 8 || pivots.len() > MAX_MEMBERS {
                return false;
            }
            // A member that is not in this row can still reach it through the row of an earlier pivot.
            let source =
                if misses > 2 { pivots.choose(rng).map_or(row, |pivot| pivot.0) } else { row };
            let partner =
                self.partner(&self.rows[source].sum.terms, values, locks, rng.random(), rng);
            let Some((member, _)) = partner else { return false };
            let mut next = alone(member);
            pivots.iter().for_each(|(row, pivot)| next.cancel(pivot, *row));
            if member == first || next.effect(row) == 0.0 {
                misses += 1;
                continue;
            }
            blend.cancel(&next, row);
            pivots.push((row, next));
            misses = 0;
        }
        *direction = blend.members;
        direction.retain(|term| term.1.abs() > 1e-12);
        !direction.is_empty()
    }
}
