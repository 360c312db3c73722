//! A block is a group of parameters that rules tie together, as a small problem of its own.
//!
//! Inside a block, parameters are numbered by their place among its members, and `values` has one entry for each.
//! A *row* is a linear comparison that must always hold; every other clause is a *knot*.

mod direction;
mod feasibility;
mod grid;
mod list;
mod program;
mod project;
mod repair;
mod sample;
mod support;
mod walk;

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

pub(super) use feasibility::Conflict;
pub(super) use project::Frame;
use rand::RngExt;

use super::Space;
use super::clause::{Clause, Group};
use super::parameter::Parameter;
use crate::Rng;
use crate::rules::logic::{Atom, Logic};

/// A member's part in one row.
#[derive(Clone, Copy, Debug)]
struct Entry {
    row: usize,
    /// The coefficients of its value, and of its being nonzero.
    value: f64,
    count: f64,
}

impl Entry {
    /// What a member with this value adds to the row.
    fn part(&self, value: f64) -> f64 {
        if value.abs() > 0.0 { self.value * value + self.count } else { 0.0 }
    }
}

/// How the rules use one member.
#[derive(Clone, Debug, Default)]
struct Role {
    entries: Vec<Entry>,
    knots: Vec<usize>,
    /// It may be 0, and that is a decision apart from its amount: it has `allow_zero`, or `nonzero` counts it.
    switch: bool,
    parent: bool,
    /// A knot with an equality names it, so it can seldom move alone.
    bound_to_curve: bool,
}

/// How to draw uniform points.
#[derive(Debug)]
enum Supply {
    /// Plain draws are legal often enough. This is one.
    Rejection(Vec<f64>),
    /// These are all the legal points.
    List(Vec<Vec<f64>>),
    /// Random walks, which can always start from this legal point.
    Walk(Vec<f64>),
}

#[derive(Debug)]
pub(super) struct Block {
    /// The members' positions in the space, parents first.
    pub members: Vec<usize>,
    clauses: Vec<Arc<Clause>>,
    parameters: Vec<Parameter>,
    held: Vec<Option<f64>>,
    roles: Vec<Role>,
    rows: Vec<Atom>,
    knots: Vec<Logic>,
    /// The members of each knot, in order.
    knot_members: Vec<Vec<usize>>,
    /// The work in one check of all clauses. Searches are bounded by it, not by a clock.
    cost: usize,
    supply: Supply,
    /// Listing is known to fail for any lower limit.
    unlisted_below: AtomicUsize,
}

impl Block {
    /// `held` has an entry for each parameter of the space. The block has no `supply` until `survey` has run.
    fn outline(space: &Space, group: &Group, held: &[Option<f64>]) -> Block {
        let Group { members, clauses } = group.clone();
        let mut place = vec![0; space.len()];
        members.iter().enumerate().for_each(|(local, &index)| place[index] = local);
        let mut parameters: Vec<Parameter> =
            members.iter().map(|&index| space.parameters[index].clone()).collect();
        let mut roles = vec![Role::default(); members.len()];
        for (local, parameter) in parameters.iter_mut().enumerate() {
            roles[local].switch = parameter.has_zero_gap();
            for condition in &mut parameter.when {
                condition.parent = place[condition.parent];
                roles[condition.parent].parent = true;
            }
        }

        let (mut rows, mut knots, mut knot_members, mut cost) =
            (Vec::new(), Vec::new(), Vec::new(), members.len());
        for clause in &clauses {
            let mut logic = clause.logic.clone();
            cost += logic.visit(&mut |index, counted| {
                *index = place[*index];
                roles[*index].switch |= counted && parameters[*index].allows(0.0);
            });
            let mut named: Vec<usize> =
                clause.parameters.iter().map(|&index| place[index]).collect();
            named.sort_unstable();
            match logic {
                Logic::Atom(atom) if atom.is_linear() => {
                    let row = rows.len();
                    let values = atom
                        .sum
                        .terms
                        .iter()
                        .map(|&(at, value)| (at, Entry { row, value, count: 0.0 }));
                    let counts = atom
                        .sum
                        .counts
                        .iter()
                        .map(|&(at, count)| (at, Entry { row, value: 0.0, count }));
                    for (at, entry) in values.chain(counts) {
                        match roles[at].entries.last_mut().filter(|last| last.row == row) {
                            Some(last) => last.count = entry.count,
                            None => roles[at].entries.push(entry),
                        }
                    }
                    rows.push(atom);
                }
                knot => {
                    let has_equality = knot.has_equality();
                    for &at in &named {
                        roles[at].knots.push(knots.len());
                        roles[at].bound_to_curve |= has_equality;
                    }
                    knots.push(knot);
                    knot_members.push(named);
                }
            }
        }
        Block {
            held: members.iter().map(|&index| held[index]).collect(),
            members,
            clauses,
            parameters,
            roles,
            rows,
            knots,
            knot_members,
            cost,
            supply: Supply::Walk(Vec::new()),
            unlisted_below: AtomicUsize::new(0),
        }
    }

    /// Whether this is the block that the group would give.
    pub fn serves(&self, group: &Group, held: &[Option<f64>]) -> bool {
        self.clauses.iter().map(Arc::as_ptr).eq(group.clauses.iter().map(Arc::as_ptr))
            && self.members.iter().map(|&index| held[index]).eq(self.held.iter().copied())
    }

    pub fn gather(&self, point: &[f64]) -> Vec<f64> {
        self.members.iter().map(|&index| point[index]).collect()
    }

    pub fn scatter(&self, values: &[f64], point: &mut [f64]) {
        self.members.iter().zip(values).for_each(|(&index, &value)| point[index] = value);
    }

    /// Whether the rules hold. Bounds and steps are not checked.
    pub fn holds(&self, values: &[f64]) -> bool {
        self.rows.iter().all(|row| row.holds(values))
            && self.knots.iter().all(|knot| knot.holds(values))
    }

    /// The comparisons that keep a legal point legal while only its numbers move.
    pub fn reasons(&self, values: &[f64]) -> Vec<&Atom> {
        let mut atoms: Vec<&Atom> = self.rows.iter().collect();
        self.knots.iter().for_each(|knot| knot.reasons(values, &mut atoms));
        atoms
    }

    pub fn is_switch(&self, member: usize) -> bool {
        self.roles[member].switch
    }

    /// The members that may not change.
    pub fn locks(&self) -> Vec<bool> {
        self.held.iter().map(Option::is_some).collect()
    }

    fn draw_one(&self, member: usize, rng: &mut Rng) -> f64 {
        self.held[member].unwrap_or_else(|| self.parameters[member].quantile(rng.random()))
    }

    /// Draws the members that are not locked, without regard to the rules.
    fn draw(&self, values: &mut [f64], locks: &[bool], rng: &mut Rng) {
        (0..values.len())
            .filter(|&member| !locks[member])
            .for_each(|member| values[member] = self.draw_one(member, rng));
        self.settle(values, rng);
    }

    /// Held values, and NaN elsewhere.
    fn blank(&self) -> Vec<f64> {
        self.held.iter().map(|held| held.unwrap_or(f64::NAN)).collect()
    }

    /// Blanks the members whose `when` fails, and draws those that lack a value although it holds.
    fn settle(&self, values: &mut [f64], rng: &mut Rng) {
        let plain = self.parameters.partition_point(|parameter| parameter.when.is_empty());
        for member in plain..values.len() {
            if !self.parameters[member].is_active(values) {
                values[member] = f64::NAN;
            } else if values[member].is_nan() {
                values[member] = self.draw_one(member, rng);
            }
        }
    }
}
