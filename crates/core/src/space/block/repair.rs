//! Turns any point into a legal one close by.
//!
//! An attempt picks a branch of each `or` and sets categories, then picks the zeros, projects the numbers and rounds
//! them. If that fails, the next attempt first redraws some members of the broken clauses.

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::{Block, Supply};
use crate::Rng;
use crate::rules::logic::{Atom, Logic, is_among};
use crate::rules::sum::or_zero;

const ATTEMPTS: usize = 8;
/// Distances, in ranges of a parameter, that stand for a change of category and for a change that no gradient shows.
const CATEGORY_DISTANCE: f64 = 2.0;
const BLIND_DISTANCE: f64 = 8.0;

impl Block {
    /// Makes `values` legal without changing the locked members. On failure they are left as they were.
    pub fn repair(&self, values: &mut [f64], locks: &[bool], rng: &mut Rng) -> bool {
        self.repair_within(ATTEMPTS, values, locks, rng) || self.nearest_listed(values, locks)
    }

    /// As `repair`, for values that meet the rules but may lie between steps.
    pub fn round_relaxed(&self, values: &mut [f64], rng: &mut Rng) -> bool {
        let locks = self.locks();
        let atoms = self.reasons(values);
        let frame = self.frame(&atoms, values, &locks);
        self.round(&atoms, &frame, values, rng);
        self.settle(values, rng);
        self.repair(values, &locks, rng)
    }

    pub fn repair_within(
        &self,
        attempts: usize,
        values: &mut [f64],
        locks: &[bool],
        rng: &mut Rng,
    ) -> bool {
        if !self.holds(values) {
            let mut trial = values.to_vec();
            let mut suspects = Vec::new();
            let repaired = (0..attempts).any(|attempt| {
                if attempt > 0 {
                    self.add_suspects(&trial, locks, &mut suspects);
                    trial.copy_from_slice(values);
                    self.shake(&mut trial, &suspects, attempt, rng);
                }
                Attempt {
                    block: self,
                    values: &mut trial,
                    locks: locks.to_vec(),
                    number: attempt,
                    rng,
                }
                .run()
                    && locks
                        .iter()
                        .zip(&trial)
                        .zip(&*values)
                        .all(|((lock, new), old)| !lock || new.is_nan() == old.is_nan())
            });
            if !repaired {
                return false;
            }
            values.copy_from_slice(&trial);
        }
        self.tidy(values, locks);
        true
    }

    /// The members of broken clauses, and their parents.
    fn add_suspects(&self, values: &[f64], locks: &[bool], suspects: &mut Vec<usize>) {
        let mut marked = vec![false; values.len()];
        suspects.iter().for_each(|&member| marked[member] = true);
        for row in self.rows.iter().filter(|row| !row.holds(values)) {
            row.sum.terms.iter().chain(&row.sum.counts).for_each(|term| marked[term.0] = true);
        }
        for (_, members) in
            self.knots.iter().zip(&self.knot_members).filter(|(knot, _)| !knot.holds(values))
        {
            members.iter().for_each(|&member| marked[member] = true);
        }
        for member in (0..values.len()).rev() {
            if marked[member] {
                self.parameters[member]
                    .when
                    .iter()
                    .for_each(|condition| marked[condition.parent] = true);
            }
        }
        *suspects = (0..values.len()).filter(|&member| marked[member] && !locks[member]).collect();
    }

    /// Redraws more suspects with each attempt. Categories and zeros come first, since no projection changes them.
    fn shake(&self, values: &mut [f64], suspects: &[usize], attempt: usize, rng: &mut Rng) {
        let is_decision = |&member: &usize| {
            self.roles[member].parent
                || self.roles[member].switch
                || !self.parameters[member].is_numeric()
        };
        let decisions: Vec<usize> = suspects.iter().copied().filter(is_decision).collect();
        for (pool, count) in
            [(&decisions[..], attempt.div_ceil(2)), (suspects, attempt * attempt / 4)]
        {
            for _ in 0..count.min(2 * pool.len()) {
                pool.choose(rng)
                    .into_iter()
                    .for_each(|&member| values[member] = self.draw_one(member, rng));
            }
        }
        self.settle(values, rng);
    }

    fn nearest_listed(&self, values: &mut [f64], locks: &[bool]) -> bool {
        let Supply::List(points) = &self.supply else { return false };
        let gap = |member: usize, other: f64| {
            let parameter = &self.parameters[member];
            let gap = (parameter.feature(values[member]) - parameter.feature(other)).abs();
            if gap > 0.0 && locks[member] { f64::INFINITY } else { gap.min(1.0).powi(2) }
        };
        let distances = points.iter().map(|point| {
            (point.iter().enumerate().map(|(at, &other)| gap(at, other)).sum(), point)
        });
        let nearest = distances
            .filter(|(distance, _)| f64::is_finite(*distance))
            .min_by(|a, b| a.0.total_cmp(&b.0));
        nearest.map(|(_, point)| values.copy_from_slice(point)).is_some()
    }
}

struct Attempt<'a, 'b> {
    block: &'a Block,
    values: &'b mut [f64],
    locks: Vec<bool>,
    /// The first attempt makes the nearest choices, later ones more and more random ones.
    number: usize,
    rng: &'b mut Rng,
}

impl<'a> Attempt<'a, '_> {
    fn run(mut self) -> bool {
        let block = self.block;
        let mut atoms: Vec<&Atom> = block.rows.iter().collect();
        // A category that is set for one knot may undo the branch that was picked for another.
        for _ in 0..4 {
            atoms.truncate(block.rows.len());
            if !block
                .knots
                .iter()
                .fold(false, |changed, knot| self.pick(knot, &mut atoms) | changed)
            {
                break;
            }
        }
        let Some(frame) =
            block.choose_support(&atoms, self.values, &self.locks, self.number == 0, self.rng)
        else {
            return false;
        };
        let all_stepped = || {
            (0..frame.low.len())
                .all(|at| !frame.moves(at) || block.parameters[at].levels().is_some())
        };
        // Single steps can succeed where tangents fail, as with a remainder.
        if !frame.project(&atoms, None, self.values) && (block.knots.is_empty() || !all_stepped()) {
            return false;
        }
        block.round(&atoms, &frame, self.values, self.rng);
        block.settle(self.values, self.rng);
        block.holds(self.values)
    }

    /// Sets the categories that `logic` needs and gathers the comparisons that it needs. True if a value changed.
    fn pick(&mut self, logic: &'a Logic, atoms: &mut Vec<&'a Atom>) -> bool {
        match logic {
            Logic::All(parts) => {
                parts.iter().fold(false, |changed, part| self.pick(part, atoms) | changed)
            }
            Logic::Any(parts) => {
                let blur = (self.number as f64 / 4.0).min(1.0);
                let mut nearest = (f64::INFINITY, &parts[0]);
                for part in parts {
                    let distance =
                        if self.number > 0 && self.rng.random_bool(blur / parts.len() as f64) {
                            self.distance(part) * 1e-9 - 1.0
                        } else {
                            self.distance(part)
                        };
                    if distance < nearest.0 {
                        nearest = (distance, part);
                    }
                }
                self.pick(nearest.1, atoms)
            }
            Logic::Atom(atom) => {
                atoms.push(atom);
                false
            }
            Logic::Among { parameter, values, wanted } => {
                let changed = !logic.holds(self.values) && self.place(*parameter, values, *wanted);
                // The projection must not move a number off the list again.
                self.locks[*parameter] |= self.block.parameters[*parameter].is_numeric();
                changed
            }
        }
    }

    /// Roughly how far the point is from meeting `logic`.
    fn distance(&self, logic: &Logic) -> f64 {
        match logic {
            Logic::All(parts) => parts.iter().map(|part| self.distance(part)).sum(),
            Logic::Any(parts) => {
                parts.iter().map(|part| self.distance(part)).fold(f64::INFINITY, f64::min)
            }
            Logic::Among { .. } if logic.holds(self.values) => 0.0,
            Logic::Among { parameter, .. } if self.locks[*parameter] => f64::INFINITY,
            Logic::Among { .. } => CATEGORY_DISTANCE,
            // A comparison that holds still binds the numbers, so a category that holds is better.
            Logic::Atom(atom) if atom.holds(self.values) => 1e-12,
            Logic::Atom(atom) => {
                let mut free = atom.sum.gradient(self.values);
                free.retain(|term| !self.locks[term.0]);
                if free.is_empty() {
                    let is_settled = atom.is_linear() && atom.sum.counts.is_empty();
                    return if is_settled { f64::INFINITY } else { BLIND_DISTANCE };
                }
                let reach = free.into_iter().map(|(at, a)| {
                    (a * self.block.parameters[at].slope(or_zero(self.values[at]))).powi(2)
                });
                (atom.sum.value(self.values).abs() / reach.sum::<f64>().sqrt()).min(BLIND_DISTANCE)
                    + 1e-9
            }
        }
    }

    /// Gives a member a value on the list or, unless `wanted`, off it. True if a value changed.
    fn place(&mut self, member: usize, listed: &[f64], wanted: bool) -> bool {
        let block = self.block;
        let mut changed = false;
        // An inactive member also needs its parents to change.
        let mut needs = vec![(member, listed, wanted)];
        let mut seen = vec![false; self.values.len()];
        while let Some((member, listed, wanted)) = needs.pop() {
            let (parameter, from) = (&block.parameters[member], self.values[member]);
            if is_among(from, listed) == wanted || std::mem::replace(&mut seen[member], true) {
                continue;
            }
            if from.is_nan() {
                needs.extend(
                    parameter
                        .when
                        .iter()
                        .map(|condition| (condition.parent, &condition.values[..], true)),
                );
            }
            let to = if self.locks[member] {
                None
            } else if wanted {
                listed.choose(self.rng).copied()
            } else {
                let levels = parameter.levels().unwrap_or(0);
                let start = self.rng.random_range(0..levels.max(1));
                (start..levels)
                    .chain(0..start)
                    .map(|level| parameter.value_at(level))
                    .find(|&to| !is_among(to, listed))
            };
            if let Some(to) = to {
                (self.values[member], changed) = (to, true);
            }
        }
        block.settle(self.values, self.rng);
        changed
    }
}
