//! Decides which members are zero, and from that the box in which the others may move.

use rand::RngExt;

use super::{Block, Frame};
use crate::Rng;
use crate::rules::logic::{Atom, Sense};
use crate::rules::sum::or_zero;

/// The least amount of a continuous parameter that is switched on, as a share of its range.
const TRACE: f64 = 1e-3;
const MAX_PASSES: usize = 12;

impl Block {
    /// The smallest and largest value of a member that must not be 0.
    fn nonzero_bounds(&self, member: usize) -> (f64, f64) {
        let parameter = &self.parameters[member];
        match parameter.bounds() {
            (0.0, max) if parameter.levels().is_none() => (TRACE * max, max),
            (0.0, max) => (if max > 0.0 { parameter.value_at(1) } else { 0.0 }, max),
            bounds => bounds,
        }
    }

    /// The box in which numbers can move while categories, locked members and zeros stay as they are.
    pub fn frame(&self, atoms: &[&Atom], values: &[f64], locks: &[bool]) -> Frame {
        let size = values.len();
        let mut frame =
            Frame { low: vec![0.0; size], high: vec![0.0; size], weights: vec![1.0; size] };
        for (member, (parameter, &value)) in self.parameters.iter().zip(values).enumerate() {
            if locks[member]
                || value.is_nan()
                || !parameter.is_numeric()
                || (self.roles[member].switch && value == 0.0)
            {
                frame.fix(member, or_zero(value));
            } else {
                (frame.low[member], frame.high[member]) = parameter.bounds();
                frame.weights[member] = parameter.slope(value).powi(2);
            }
        }
        for atom in atoms {
            for &(member, count) in &atom.sum.counts {
                if (count < 0.0 || atom.is_equality()) && frame.moves(member) {
                    frame.low[member] = self.nonzero_bounds(member).0.min(values[member]);
                }
            }
        }
        frame
    }

    /// Switches members on or off until each linear comparison, taken alone, can be met inside the frame.
    /// With `gently`, the smallest amounts go first.
    pub(super) fn choose_support(
        &self,
        atoms: &[&Atom],
        values: &mut [f64],
        locks: &[bool],
        gently: bool,
        rng: &mut Rng,
    ) -> Option<Frame> {
        let any_switch = self.roles.iter().any(|role| role.switch);
        // Limits on counts go first: they are what most often needs switches.
        let linear = |counts: bool| {
            atoms
                .iter()
                .filter(move |atom| atom.is_linear() && atom.sum.counts.is_empty() != counts)
        };
        for pass in 0..MAX_PASSES + atoms.len().min(64) {
            let frame = self.frame(atoms, values, locks);
            let mut shortfalls = linear(true).chain(linear(false)).filter_map(|atom| {
                let signs = if atom.is_equality() { &[1.0, -1.0][..] } else { &[1.0] };
                signs
                    .iter()
                    .find_map(|&sign| Some((atom, sign, shortfall(atom, sign, &frame, values)?)))
            });
            let Some((atom, sign, excess)) = shortfalls.next() else { return Some(frame) };
            if !any_switch {
                return None;
            }

            // What each member adds to the least value of the comparison when it is on.
            let mut share = vec![0.0; values.len()];
            atom.sum.counts.iter().for_each(|&(member, b)| share[member] += sign * b);
            for &(member, a) in &atom.sum.terms {
                let (min, max) = self.parameters[member].bounds();
                share[member] += (sign * a * min).min(sign * a * max);
            }
            let mut flips = Vec::new();
            for (member, &value) in values.iter().enumerate() {
                let gain = if value == 0.0 { -share[member] } else { share[member] };
                if gain > 0.0 && self.roles[member].switch && !locks[member] && !value.is_nan() {
                    let by_size = gently && pass < 2 && value != 0.0;
                    let price = if by_size {
                        value.abs() / self.parameters[member].slope(value)
                    } else {
                        1.0 + rng.random::<f64>()
                    };
                    flips.push((price, member, gain));
                }
            }
            if flips.is_empty() {
                return None;
            }
            flips.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
            let mut left = excess;
            for (_, member, gain) in flips {
                values[member] =
                    if values[member] == 0.0 { self.switched_on(member, rng) } else { 0.0 };
                left -= gain;
                if left <= 1e-9 * excess {
                    break;
                }
            }
        }
        None
    }

    /// A random value that is most likely not 0.
    pub fn switched_on(&self, member: usize, rng: &mut Rng) -> f64 {
        let (low, high) = self.nonzero_bounds(member);
        self.parameters[member].quantile_between(low, high, rng.random())
    }
}

/// How far `sign * sum` stays too high, wherever the members move inside the frame.
fn shortfall(atom: &Atom, sign: f64, frame: &Frame, values: &[f64]) -> Option<f64> {
    let terms = atom
        .sum
        .terms
        .iter()
        .map(|&(at, a)| (sign * a * frame.low[at]).min(sign * a * frame.high[at]));
    let counts =
        atom.sum.counts.iter().filter(|term| values[term.0].abs() > 0.0).map(|term| sign * term.1);
    let parts = terms.chain(counts).chain([sign * atom.sum.constant]);
    let (least, size) =
        parts.fold((0.0, 0.0), |(least, size), part| (least + part, size + part.abs()));
    let sense = if atom.is_equality() { Sense::AtMostZero } else { atom.sense };
    (!sense.accepts(least, size)).then_some(least)
}
