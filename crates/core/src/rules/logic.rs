//! Conditions in a rule. There is no `not`: it has been pushed down into the comparisons.

use super::function::{Function, Operator};
use super::sum::{Curve, Sum, Visitor, merge, or_zero};

/// Relative to the size of a comparison's terms. It makes 0.1 + 0.2 equal to 0.3, as it is on paper.
pub const TOLERANCE: f64 = 1e-12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sense {
    Zero,
    AtMostZero,
    BelowZero,
}

impl Sense {
    /// A value that is undefined or infinite meets nothing.
    pub fn accepts(self, value: f64, size: f64) -> bool {
        value.is_finite()
            && match self {
                Sense::Zero => value.abs() <= TOLERANCE * size,
                Sense::AtMostZero => value <= TOLERANCE * size,
                Sense::BelowZero => value < -TOLERANCE * size,
            }
    }
}

/// A comparison with zero.
#[derive(Clone, Debug)]
pub struct Atom {
    pub sum: Sum,
    pub sense: Sense,
}

impl Atom {
    pub fn is_linear(&self) -> bool {
        self.sum.curves.is_empty()
    }

    pub fn is_equality(&self) -> bool {
        self.sense == Sense::Zero
    }

    pub fn holds(&self, values: &[f64]) -> bool {
        let (value, size) = self.sum.measure(values);
        // In `sin(x) == 0` the only term vanishes, so the error that rounding `x` causes has to set the scale.
        let sensitivity = || {
            self.sum
                .gradient(values)
                .iter()
                .map(|&(at, slope)| (slope * or_zero(values[at])).abs())
                .sum()
        };
        self.sense.accepts(value, size)
            || (self.is_equality()
                && !self.is_linear()
                && value.abs() < 1e-9
                && self.sense.accepts(value, sensitivity()))
    }

    /// Whether it would hold if each value were off by up to its `error`.
    fn nearly_holds(&self, values: &[f64], error: &dyn Fn(usize) -> f64) -> bool {
        let (value, size) = self.sum.measure(values);
        // An exact tie, as where `x != y` is broken, does not come from measuring.
        if Sense::Zero.accepts(value, size) || !value.is_finite() {
            return self.holds(values);
        }
        // An equality has no inside to aim for, so all of the error shows, and that of rounding too.
        let reach = if self.is_equality() { 2.0 } else { 1.0 };
        let mut moved = values.to_vec();
        for (at, slope) in self.sum.gradient(values) {
            moved[at] -= (slope * value).signum() * reach * error(at);
        }
        self.holds(values) || self.holds(&moved) || value * self.sum.value(&moved) < 0.0
    }
}

#[derive(Clone, Debug)]
pub enum Logic {
    All(Vec<Logic>),
    Any(Vec<Logic>),
    Atom(Atom),
    /// The parameter has one of these sorted values or, unless `wanted`, has none of them.
    Among {
        parameter: usize,
        values: Vec<f64>,
        wanted: bool,
    },
}

impl Logic {
    pub fn join(all: bool, mut parts: Vec<Logic>) -> Logic {
        match parts.len() {
            1 => parts.remove(0),
            _ if all => Logic::All(parts),
            _ => Logic::Any(parts),
        }
    }

    /// A comparison, with kinks turned into logic where that leaves it linear: `abs(x - y) <= 1` is two inequalities,
    /// and `x * y == 0` is `x == 0 or y == 0`.
    pub fn compare(mut sum: Sum, sense: Sense) -> Logic {
        merge(&mut sum.terms);
        merge(&mut sum.counts);
        let [(weight, curve)] = &sum.curves[..] else { return Logic::Atom(Atom { sum, sense }) };
        let rest = Sum {
            constant: sum.constant,
            terms: sum.terms.clone(),
            counts: sum.counts.clone(),
            curves: vec![],
        };
        let (operator, parts) = match curve {
            Curve::Call(Function::Abs, inner) => {
                (Operator::Max, vec![inner.clone(), inner.clone().times(-1.0)])
            }
            Curve::Fold(first, others) if others.iter().all(|other| other.0 == others[0].0) => (
                others[0].0,
                [first].into_iter().chain(others.iter().map(|other| &other.1)).cloned().collect(),
            ),
            _ => return Logic::Atom(Atom { sum, sense }),
        };
        // Each part gets a copy of the rest, which must therefore be short.
        let simple = parts.iter().all(|part| part.curves.is_empty())
            && rest.terms.len() + rest.counts.len() <= 4;
        let all = match (operator, sense) {
            (Operator::Times, Sense::Zero) if simple && rest.as_constant() == Some(0.0) => false,
            (Operator::Max, Sense::AtMostZero | Sense::BelowZero) if simple => *weight > 0.0,
            (Operator::Min, Sense::AtMostZero | Sense::BelowZero) if simple => *weight < 0.0,
            _ => return Logic::Atom(Atom { sum, sense }),
        };
        Logic::join(
            all,
            parts
                .into_iter()
                .map(|part| Logic::compare(rest.clone().plus(*weight, part), sense))
                .collect(),
        )
    }

    pub fn holds(&self, point: &[f64]) -> bool {
        self.holds_if(point, &|atom| atom.holds(point))
    }

    /// As `holds`, where each value may be off by its `error`.
    pub fn nearly_holds(&self, point: &[f64], error: &dyn Fn(usize) -> f64) -> bool {
        self.holds_if(point, &|atom| atom.nearly_holds(point, error))
    }

    fn holds_if(&self, point: &[f64], is_met: &impl Fn(&Atom) -> bool) -> bool {
        match self {
            Logic::All(parts) => parts.iter().all(|part| part.holds_if(point, is_met)),
            Logic::Any(parts) => parts.iter().any(|part| part.holds_if(point, is_met)),
            Logic::Atom(atom) => is_met(atom),
            Logic::Among { parameter, values, wanted } => {
                is_among(point[*parameter], values) == *wanted
            }
        }
    }

    /// The parts that must each hold.
    pub fn conjuncts(self) -> Vec<Logic> {
        match self {
            Logic::All(parts) => parts.into_iter().flat_map(Logic::conjuncts).collect(),
            other => vec![other],
        }
    }

    pub fn has_equality(&self) -> bool {
        match self {
            Logic::All(parts) | Logic::Any(parts) => parts.iter().any(Logic::has_equality),
            Logic::Atom(atom) => atom.is_equality(),
            Logic::Among { .. } => false,
        }
    }

    /// Gathers comparisons that hold at this point and are enough to make the whole hold.
    pub fn reasons<'a>(&'a self, point: &[f64], atoms: &mut Vec<&'a Atom>) {
        match self {
            Logic::All(parts) => parts.iter().for_each(|part| part.reasons(point, atoms)),
            Logic::Any(parts) => {
                // A category binds no number, so it is the reason that leaves the most room.
                let holding = parts.iter().filter(|part| part.holds(point));
                let freest = holding
                    .min_by_key(|part| (!matches!(part, Logic::Among { .. }), part.has_equality()));
                freest.into_iter().for_each(|part| part.reasons(point, atoms));
            }
            Logic::Atom(atom) => atoms.push(atom),
            Logic::Among { .. } => {}
        }
    }

    /// Returns the number of parts, as a measure of the work in one evaluation.
    pub fn visit(&mut self, visitor: &mut Visitor) -> usize {
        match self {
            Logic::All(parts) | Logic::Any(parts) => {
                parts.iter_mut().map(|part| part.visit(visitor)).sum()
            }
            Logic::Atom(atom) => atom.sum.visit(visitor),
            Logic::Among { parameter, .. } => {
                visitor(parameter, false);
                1
            }
        }
    }
}

pub fn is_among(value: f64, sorted: &[f64]) -> bool {
    sorted.get(sorted.partition_point(|&listed| listed < value)) == Some(&value)
}
