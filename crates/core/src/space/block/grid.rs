//! Puts a legal but unrounded point onto the steps of its parameters without breaking the rules.

use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};

use super::{Block, Frame};
use crate::Rng;
use crate::rules::logic::Atom;
use crate::rules::sum::or_zero;

const MAX_CANDIDATES: usize = 8;
/// How often a step is taken at random, to leave a cycle.
const NOISE: f64 = 0.15;
/// After this many single steps, pairs of members are moved by up to `PAIR_REACH` steps.
const PATIENCE: usize = 8;
const PAIR_REACH: isize = 96;

impl Block {
    fn is_stepped(&self, member: usize, frame: &Frame) -> bool {
        frame.moves(member) && self.parameters[member].levels().is_some()
    }

    fn nearest_in(&self, member: usize, frame: &Frame, value: f64) -> f64 {
        self.parameters[member].nearest(value.clamp(frame.low[member], frame.high[member]))
    }

    /// Rounds, then lets continuous members make up the difference, then tries single steps. False if rules stay broken.
    pub(super) fn round(
        &self,
        atoms: &[&Atom],
        frame: &Frame,
        values: &mut [f64],
        rng: &mut Rng,
    ) -> bool {
        self.round_with_carry(atoms, frame, values, rng);
        if atoms.iter().all(|atom| atom.holds(values)) {
            return true;
        }
        let stepped: Vec<usize> =
            (0..values.len()).filter(|&member| self.is_stepped(member, frame)).collect();
        let mut fluid = frame.clone();
        stepped.iter().for_each(|&member| fluid.fix(member, values[member]));
        let any_fluid = (0..values.len()).any(|member| fluid.moves(member));
        let steps = if any_fluid { 6 } else { 48 };
        let mut last = None;
        for step in 0..(50_000 / self.cost).clamp(2, steps) {
            if any_fluid {
                let before = values.to_vec();
                if fluid.project(atoms, None, values) {
                    return true;
                }
                values.copy_from_slice(&before);
            }
            let broken: Vec<&Atom> =
                atoms.iter().copied().filter(|atom| !atom.holds(values)).collect();
            let Some(atom) = broken.choose(rng) else { return true };
            if step >= PATIENCE && self.solve_pair(atom, atoms, frame, values, rng) {
                return true;
            }
            let Some((member, value)) = self.best_step(atom, atoms, frame, values, last, rng)
            else {
                continue;
            };
            last = Some((member, std::mem::replace(&mut values[member], value)));
            fluid.fix(member, value);
        }
        atoms.iter().all(|atom| atom.holds(values))
    }

    /// In a tight linear comparison, each rounding error is passed to the next member, which keeps a total exact.
    fn round_with_carry(&self, atoms: &[&Atom], frame: &Frame, values: &mut [f64], rng: &mut Rng) {
        let mut open: Vec<bool> =
            (0..values.len()).map(|member| self.is_stepped(member, frame)).collect();
        for equalities in [true, false] {
            for atom in
                atoms.iter().filter(|atom| atom.is_linear() && atom.is_equality() == equalities)
            {
                let terms = &atom.sum.terms;
                let is_slack =
                    || matches!(atom.sum.measure(values), (value, size) if value < -1e-6 * size);
                if !terms.iter().any(|term| open[term.0]) || (!equalities && is_slack()) {
                    continue;
                }
                let (head, tail) = terms.split_at(rng.random_range(0..terms.len()));
                let mut carry = 0.0;
                for &(member, a) in tail.iter().chain(head) {
                    if std::mem::take(&mut open[member]) {
                        let rounded = self.nearest_in(member, frame, values[member] + carry / a);
                        carry += a * (std::mem::replace(&mut values[member], rounded) - rounded);
                    }
                }
            }
        }
        for member in (0..values.len()).filter(|&member| open[member]) {
            values[member] = self.nearest_in(member, frame, values[member]);
        }
    }

    /// Moves a random member ever further, until another can meet a linear equality exactly. With uneven coefficients,
    /// as in `1.07*a + 0.93*b == 100`, the legal points are too far apart for single steps.
    fn solve_pair(
        &self,
        broken: &Atom,
        atoms: &[&Atom],
        frame: &Frame,
        values: &mut [f64],
        rng: &mut Rng,
    ) -> bool {
        let mut terms = broken.sum.terms.clone();
        terms.retain(|term| {
            broken.is_linear() && broken.is_equality() && self.is_stepped(term.0, frame)
        });
        terms.shuffle(rng);
        let [(first, a), (second, b), ..] = terms[..] else { return false };
        let (before, excess) = ((values[first], values[second]), broken.sum.value(values));
        let parameter = &self.parameters[first];
        let (level, levels) = (parameter.level_near(before.0), parameter.levels());
        for offset in (1..=PAIR_REACH).flat_map(|offset| [offset, -offset]) {
            let Some(level) =
                level.checked_add_signed(offset).filter(|&level| Some(level) < levels)
            else {
                continue;
            };
            let moved = parameter.value_at(level).clamp(frame.low[first], frame.high[first]);
            let wanted = before.1 - (excess + a * (moved - before.0)) / b;
            let follower = self.nearest_in(second, frame, wanted);
            if (follower - wanted).abs() <= 1e-9 * (frame.high[second] - frame.low[second]) {
                (values[first], values[second]) = (moved, follower);
                if atoms.iter().all(|atom| atom.holds(values)) {
                    return true;
                }
            }
        }
        (values[first], values[second]) = before;
        false
    }

    /// The move of one member towards meeting `broken` that leaves the least violation in all, and does not undo `last`.
    fn best_step(
        &self,
        broken: &Atom,
        atoms: &[&Atom],
        frame: &Frame,
        values: &mut [f64],
        last: Option<(usize, f64)>,
        rng: &mut Rng,
    ) -> Option<(usize, f64)> {
        let excess = broken.sum.value(values);
        let mut slopes = broken.sum.gradient(values);
        slopes.retain(|term| self.is_stepped(term.0, frame));
        slopes.shuffle(rng);
        let mut moves = Vec::new();
        for (member, slope) in slopes {
            let (parameter, from) = (&self.parameters[member], values[member]);
            let way =
                if (slope > 0.0) == (excess >= 0.0 || !broken.is_equality()) { -1 } else { 1 };
            let next = parameter
                .level_near(from)
                .checked_add_signed(way)
                .filter(|&level| Some(level) < parameter.levels());
            let targets = next
                .map(|level| parameter.value_at(level))
                .into_iter()
                .chain([from - excess / slope]);
            let targets =
                targets.filter(|to| to.is_finite()).map(|to| self.nearest_in(member, frame, to));
            moves.extend(
                targets
                    .filter(|&to| to != from && last != Some((member, to)))
                    .map(|to| (member, to)),
            );
            moves.dedup();
            if moves.len() >= MAX_CANDIDATES {
                break;
            }
        }
        if rng.random_bool(NOISE) {
            return moves.choose(rng).copied();
        }
        let scored = moves.into_iter().map(|(member, to)| {
            let from = std::mem::replace(&mut values[member], to);
            let violation = atoms.iter().map(|atom| match atom.sum.measure(values) {
                (value, size) if atom.sense.accepts(value, size) => 0.0,
                (value, size) => 1e-9 + (value.abs() / size).min(1.0),
            });
            let violation: f64 = violation.sum();
            values[member] = from;
            (violation, (member, to))
        });
        scored.min_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
    }

    /// Shortens the continuous parts of a mixture to 13 digits, so that their decimals add up to the total exactly.
    pub(super) fn tidy(&self, values: &mut [f64], locks: &[bool]) {
        for row in self.rows.iter().filter(|row| row.is_equality() && row.sum.constant != 0.0) {
            let is_part = |&&(member, a): &&(usize, f64)| {
                a.abs() == 1.0
                    && !locks[member]
                    && self.parameters[member].levels().is_none()
                    && values[member].abs() > 0.0
            };
            let parts: Vec<(usize, f64, f64)> =
                row.sum.terms.iter().filter(is_part).map(|&(at, a)| (at, a, values[at])).collect();
            let room = |&(member, _, value): &(usize, f64, f64)| {
                let (min, max) = self.parameters[member].bounds();
                (value - min).min(max - value)
            };
            let Some(&(filler, a, _)) = parts.iter().max_by(|a, b| room(a).total_cmp(&room(b)))
            else {
                continue;
            };
            let scale =
                10_f64.powi((13.0 - row.sum.constant.abs().log10().ceil()).clamp(0.0, 22.0) as i32);
            let shorten = |value: f64| (value * scale).round() / scale;
            parts.iter().for_each(|&(member, _, value)| values[member] = shorten(value));
            values[filler] = 0.0;
            values[filler] = shorten(-row.sum.value(values) / a);
            let allowed = parts.iter().all(|part| self.parameters[part.0].allows(values[part.0]));
            if !(allowed && self.holds(values)) {
                parts.iter().for_each(|&(member, _, value)| values[member] = value);
            }
        }
    }

    /// Legal points in which one other member makes up for the change of `moved` in a row that it broke.
    pub fn trades(
        &self,
        values: &[f64],
        moved: usize,
        limit: usize,
        rng: &mut Rng,
    ) -> Vec<Vec<f64>> {
        let mut rows = self.roles[moved]
            .entries
            .iter()
            .filter(|entry| entry.value != 0.0)
            .map(|entry| &self.rows[entry.row]);
        let Some(row) = rows.find(|row| !row.holds(values)) else { return Vec::new() };
        // With too many parts in use, only one that drops out can help, and that is a move of its own.
        if self.rows.iter().any(|row| {
            row.sum.terms.is_empty()
                && !row.is_equality()
                && values[moved] != 0.0
                && !row.holds(values)
        }) {
            return Vec::new();
        }
        let excess = row.sum.value(values);
        let mut partners = Vec::new();
        for &(member, a) in &row.sum.terms {
            let (parameter, wanted) = (&self.parameters[member], values[member] - excess / a);
            if member != moved
                && self.held[member].is_none()
                && !self.roles[member].parent
                && !wanted.is_nan()
            {
                // A continuous member would land on the very edge of an inequality; a repair leaves a margin.
                let to = parameter.nearest(wanted);
                let fits = if row.is_equality() {
                    (to - wanted).abs() <= 1e-9 * (excess / a).abs()
                } else {
                    parameter.levels().is_some()
                };
                partners.extend(fits.then_some((member, to)));
            }
        }
        partners.shuffle(rng);
        // Under a limit on `nonzero`, the members in use are the likely partners.
        partners.sort_by_key(|&(member, _)| {
            self.roles[member].switch && or_zero(values[member]) == 0.0
        });
        let locks = self.locks();
        let traded = partners.into_iter().take(limit).filter_map(|(member, to)| {
            let mut values = values.to_vec();
            values[member] = to;
            self.holds(&values).then(|| {
                self.tidy(&mut values, &locks);
                values
            })
        });
        traded.collect()
    }
}
