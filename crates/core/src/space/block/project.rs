//! Moves numbers the least distance that makes comparisons hold, as if there were no steps.
//!
//! Each round replaces the comparisons by their tangents and solves the quadratic program
//! `min Σ (x - target)² / weight` inside a box through its dual, where `x = clamp(target - weight · Aᵀλ)`.

use crate::rules::logic::{Atom, Sense, TOLERANCE};
use crate::rules::sum::Term;

/// How far inside an inequality to aim, so that it also holds in a user's own floating-point check.
const MARGIN: f64 = 1e-10;
const MAX_SWEEPS: usize = 24;
const MAX_NEWTON_ROUNDS: usize = 24;

/// Notices when an error has stopped falling, which is how comparisons that cannot be met together show.
struct Progress {
    least: f64,
    idle: usize,
}

impl Progress {
    const START: Progress = Progress { least: f64::INFINITY, idle: 0 };

    fn has_stalled(&mut self, error: f64, patience: usize) -> bool {
        self.idle = if error < 0.95 * self.least { 0 } else { self.idle + 1 };
        self.least = self.least.min(error);
        self.idle >= patience
    }
}

/// Where each member may move, and how easily.
#[derive(Clone, Debug)]
pub struct Frame {
    pub low: Vec<f64>,
    pub high: Vec<f64>,
    /// The square of the change in value that counts as a unit of distance.
    pub weights: Vec<f64>,
}

/// `Σ a·x <= bound` or `== bound`, over members that can move.
struct Tangent {
    terms: Vec<Term>,
    bound: f64,
    size: f64,
    equality: bool,
    multiplier: f64,
}

impl Frame {
    pub fn moves(&self, member: usize) -> bool {
        self.low[member] < self.high[member]
    }

    pub fn fix(&mut self, member: usize, value: f64) {
        (self.low[member], self.high[member]) = (value, value);
    }

    /// Projects `values` onto the comparisons, starting with their tangents at `origin`. False if that fails.
    pub fn project(&self, atoms: &[&Atom], origin: Option<&[f64]>, values: &mut [f64]) -> bool {
        let rounds = if atoms.iter().all(|atom| atom.is_linear()) { 3 } else { MAX_NEWTON_ROUNDS };
        let (mut progress, mut sizes) = (Progress::START, Vec::new());
        for round in 0..rounds {
            let origin = origin.filter(|_| round == 0);
            if origin.is_none() && atoms.iter().all(|atom| atom.holds(values)) {
                return true;
            }
            let mut is_last = round + 1 == rounds;
            if round > 0 {
                sizes.resize(atoms.len(), 0.0);
                let errors = atoms.iter().zip(&mut sizes).map(|(atom, largest)| {
                    let (value, size) = atom.sum.measure(values);
                    *largest = size.max(*largest);
                    if atom.sense.accepts(value, size) { 0.0 } else { value.abs() / *largest }
                });
                is_last |= progress.has_stalled(errors.sum(), 2);
            }
            // Rules such as `x <= y` with `y <= x` leave no room for a margin.
            let margin = if is_last { 0.0 } else { MARGIN };
            let tangents =
                atoms.iter().map(|atom| self.tangent(atom, origin.unwrap_or(values), margin));
            let Some(mut tangents) = tangents.collect::<Option<Vec<_>>>() else { return false };
            tangents.retain(|tangent| !tangent.terms.is_empty());
            let mut dual = Dual { frame: self, pull: values.to_vec(), breaks: Vec::new() };
            dual.solve(&mut tangents);
            for member in (0..values.len()).filter(|&member| self.moves(member)) {
                // What is left of a number after cancellation is noise, where a bound or 0 was meant.
                let (value, noise) = (dual.value(member, 0.0), 1e-14 * values[member].abs());
                let ends = [
                    self.low[member],
                    self.high[member],
                    0.0_f64.clamp(self.low[member], self.high[member]),
                ];
                values[member] =
                    ends.into_iter().find(|end| (value - end).abs() <= noise).unwrap_or(value);
            }
            // A limit on one parameter is met by that very number, not by its neighbour.
            for tangent in tangents.iter().filter(|tangent| tangent.multiplier != 0.0) {
                if let [(member, a)] = tangent.terms[..]
                    && (a * values[member] - tangent.bound).abs() <= TOLERANCE * tangent.size
                {
                    values[member] = (tangent.bound / a).clamp(self.low[member], self.high[member]);
                }
            }
            if is_last {
                break;
            }
        }
        atoms.iter().all(|atom| atom.holds(values))
    }

    /// None where the comparison is undefined.
    fn tangent(&self, atom: &Atom, at: &[f64], margin: f64) -> Option<Tangent> {
        let (value, size) = atom.sum.measure(at);
        let mut terms = atom.sum.gradient(at);
        let lone = atom.is_linear() && terms.len() == 1 && atom.sum.counts.is_empty();
        terms.retain(|term| self.moves(term.0));
        let bound = if lone {
            -atom.sum.constant
        } else {
            terms.iter().map(|&(i, a)| a * at[i]).sum::<f64>() - value
        };
        let margin = match atom.sense {
            Sense::AtMostZero if !lone => margin * size,
            Sense::BelowZero => {
                let reach: f64 =
                    terms.iter().map(|&(member, a)| a.abs() * self.weights[member].sqrt()).sum();
                MARGIN * (size + reach)
            }
            _ => 0.0,
        };
        let tangent = Tangent {
            terms,
            bound: bound - margin,
            size,
            equality: atom.is_equality(),
            multiplier: 0.0,
        };
        (value.is_finite() && tangent.bound.is_finite()).then_some(tangent)
    }
}

struct Dual<'a> {
    frame: &'a Frame,
    /// `target - weight · Aᵀλ`
    pull: Vec<f64>,
    breaks: Vec<f64>,
}

impl Dual<'_> {
    fn value(&self, member: usize, shift: f64) -> f64 {
        (self.pull[member] - shift * self.frame.weights[member])
            .max(self.frame.low[member])
            .min(self.frame.high[member])
    }

    /// `Σ a·x - bound` if the multiplier of this row rose by `step`. It falls as `step` rises.
    fn excess(&self, terms: &[Term], bound: f64, step: f64) -> f64 {
        terms.iter().map(|&(member, a)| a * self.value(member, step * a)).sum::<f64>() - bound
    }

    /// Takes the step within the limits that brings the excess closest to zero. The excess is linear between the
    /// steps at which a member meets its box, so a search among those is exact.
    fn relax(&mut self, terms: &[Term], bound: f64, least: f64, most: f64) -> f64 {
        let excess = self.excess(terms, bound, 0.0);
        let (sign, limit) = if excess > 0.0 { (1.0, most) } else { (-1.0, -least) };
        if excess == 0.0 || limit <= 0.0 {
            return 0.0;
        }
        let mut breaks = std::mem::take(&mut self.breaks);
        breaks.clear();
        for &(member, a) in terms {
            let speed = sign * a * self.frame.weights[member];
            let steps = [self.frame.low[member], self.frame.high[member]]
                .map(|end| (self.pull[member] - end) / speed);
            breaks.extend(steps.into_iter().filter(|&step| step > 0.0 && step < limit));
        }
        breaks.extend(Some(limit).filter(|limit| limit.is_finite()));
        breaks.sort_unstable_by(f64::total_cmp);
        let left = |step: f64| sign * self.excess(terms, bound, sign * step);
        let crossing = breaks.partition_point(|&step| left(step) > 0.0);
        let before = crossing.checked_sub(1).map_or(0.0, |at| breaks[at]);
        let step = sign
            * breaks.get(crossing).map_or(before, |&after| {
                let (above, below) = (left(before), left(after));
                before + (after - before) * (above / (above - below))
            });
        self.breaks = breaks;
        if !step.is_finite() {
            return 0.0;
        }
        terms
            .iter()
            .for_each(|&(member, a)| self.pull[member] -= step * a * self.frame.weights[member]);
        step
    }

    fn solve(&mut self, tangents: &mut [Tangent]) {
        let mut progress = Progress::START;
        for sweep in 0..MAX_SWEEPS {
            for tangent in tangents.iter_mut() {
                let least = if tangent.equality { f64::NEG_INFINITY } else { -tangent.multiplier };
                tangent.multiplier +=
                    self.relax(&tangent.terms, tangent.bound, least, f64::INFINITY);
            }
            if tangents.len() == 1 {
                return;
            }
            let errors = tangents.iter().map(|tangent| {
                let excess = self.excess(&tangent.terms, tangent.bound, 0.0);
                let error = if tangent.is_tight() { excess.abs() } else { excess };
                if error <= 0.1 * TOLERANCE * tangent.size {
                    0.0
                } else {
                    error / tangent.size.max(1e-100)
                }
            });
            let error: f64 = errors.sum();
            if error == 0.0 || progress.has_stalled(error, tangents.len().min(8)) {
                return;
            }
            if sweep > 0 || tangents.len() <= 4 {
                self.newton_step(tangents);
            }
        }
    }

    /// Moves the multipliers of all tight rows at once. Row by row is slow when rows are nearly parallel.
    fn newton_step(&mut self, tangents: &mut [Tangent]) {
        let mut tight: Vec<&mut Tangent> =
            tangents.iter_mut().filter(|tangent| tangent.is_tight()).collect();
        let Frame { low, high, weights } = self.frame;
        let ease =
            |i: usize| if (low[i]..=high[i]).contains(&self.pull[i]) { weights[i] } else { 0.0 };
        let combine = |rows: &[&mut Tangent], shares: &[f64]| {
            let mut combined = vec![0.0; weights.len()];
            rows.iter().zip(shares).for_each(|(row, share)| {
                row.terms.iter().for_each(|&(i, a)| combined[i] += share * a)
            });
            combined
        };
        let norms: Vec<f64> = tight
            .iter()
            .map(|row| row.terms.iter().map(|&(i, a)| a * a * weights[i]).sum())
            .collect();
        let excess = tight.iter().map(|row| self.excess(&row.terms, row.bound, 0.0)).collect();
        let shares = conjugate_gradients(excess, &norms, |shares| {
            let combined = combine(&tight, shares);
            let image = tight
                .iter()
                .map(|row| row.terms.iter().map(|&(i, a)| a * ease(i) * combined[i]).sum::<f64>());
            // The ridge keeps dependent rows solvable.
            image.enumerate().map(|(k, image)| image + 1e-12 * norms[k] * shares[k]).collect()
        });
        let terms: Vec<Term> =
            combine(&tight, &shares).into_iter().enumerate().filter(|term| term.1 != 0.0).collect();
        let bound = tight.iter().zip(&shares).map(|(row, share)| row.bound * share).sum();
        let falling =
            tight.iter().zip(&shares).filter(|(row, share)| !row.equality && **share < 0.0);
        let most = falling.map(|(row, share)| -row.multiplier / share).fold(1.0, f64::min);
        let step = self.relax(&terms, bound, 0.0, most);
        if step > 0.0 {
            tight.iter_mut().zip(&shares).for_each(|(row, share)| row.multiplier += step * share);
        }
    }
}

impl Tangent {
    fn is_tight(&self) -> bool {
        self.equality || self.multiplier > 0.0
    }
}

/// Solves `apply(x) = residual` for a positive definite map whose diagonal is about `diagonal`.
fn conjugate_gradients(
    mut residual: Vec<f64>,
    diagonal: &[f64],
    apply: impl Fn(&[f64]) -> Vec<f64>,
) -> Vec<f64> {
    let size = residual.len();
    let (mut solution, mut direction) = (vec![0.0; size], vec![0.0; size]);
    let (mut first, mut previous) = (0.0, f64::INFINITY);
    for _ in 0..(size + 1).min(40) {
        let error: f64 = residual.iter().zip(diagonal).map(|(r, d)| r * r / d).sum();
        first = error.max(first);
        if error <= 1e-28 * first {
            break;
        }
        (0..size).for_each(|k| {
            direction[k] = residual[k] / diagonal[k] + error / previous * direction[k]
        });
        let image = apply(&direction);
        let step = error / direction.iter().zip(&image).map(|(a, b)| a * b).sum::<f64>();
        if !step.is_finite() {
            break;
        }
        (0..size).for_each(|k| {
            (solution[k], residual[k]) =
                (solution[k] + step * direction[k], residual[k] - step * image[k])
        });
        previous = error;
    }
    solution
}
