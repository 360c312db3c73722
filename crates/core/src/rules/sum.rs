//! Arithmetic in a rule, kept as a linear part plus whatever is not linear.

use super::function::{Function, Operator};
use super::logic::Logic;

/// A parameter and its coefficient.
pub type Term = (usize, f64);

/// `constant + Σ a·value + Σ b·nonzero(value) + Σ c·curve`
#[derive(Clone, Debug, Default)]
pub struct Sum {
    pub constant: f64,
    pub terms: Vec<Term>,
    pub counts: Vec<Term>,
    pub curves: Vec<(f64, Curve)>,
}

#[derive(Clone, Debug)]
pub enum Curve {
    Call(Function, Sum),
    /// Operators applied from left to right.
    Fold(Sum, Vec<(Operator, Sum)>),
    /// A number for each code of a category.
    Lookup(usize, Vec<f64>),
    /// 1 where it holds, else 0.
    Truth(Logic),
}

/// Is given each mention of a parameter, and whether it is one in `nonzero`. It may renumber the parameter.
pub type Visitor<'a> = dyn FnMut(&mut usize, bool) + 'a;

/// An inactive parameter counts as 0.
pub fn or_zero(value: f64) -> f64 {
    if value.is_nan() { 0.0 } else { value }
}

/// Orders terms by parameter, and leaves one for each.
pub fn merge(terms: &mut Vec<Term>) {
    terms.sort_by_key(|term| term.0);
    terms.dedup_by(|next, kept| {
        if next.0 == kept.0 {
            kept.1 += next.1;
        }
        next.0 == kept.0
    });
    terms.retain(|term| term.1 != 0.0);
}

impl From<f64> for Sum {
    fn from(constant: f64) -> Sum {
        Sum { constant, ..Sum::default() }
    }
}

impl From<Curve> for Sum {
    fn from(curve: Curve) -> Sum {
        Sum { curves: vec![(1.0, curve)], ..Sum::default() }
    }
}

impl Sum {
    pub fn as_constant(&self) -> Option<f64> {
        (self.terms.is_empty() && self.counts.is_empty() && self.curves.is_empty())
            .then_some(self.constant)
    }

    /// `self + factor * other`
    pub fn plus(mut self, factor: f64, other: Sum) -> Sum {
        self.constant += factor * other.constant;
        self.terms.extend(other.terms.into_iter().map(|(index, a)| (index, factor * a)));
        self.counts.extend(other.counts.into_iter().map(|(index, b)| (index, factor * b)));
        self.curves.extend(other.curves.into_iter().map(|(c, curve)| (factor * c, curve)));
        self
    }

    pub fn times(self, factor: f64) -> Sum {
        Sum::default().plus(factor, self)
    }

    pub fn value(&self, values: &[f64]) -> f64 {
        self.measure(values).0
    }

    /// The value, and the total size of its parts, to which rounding error is proportional.
    pub fn measure(&self, values: &[f64]) -> (f64, f64) {
        let (mut value, mut size) = (self.constant, self.constant.abs());
        let mut add = |part: f64| (value, size) = (value + part, size + part.abs());
        self.terms.iter().for_each(|&(index, a)| add(a * or_zero(values[index])));
        self.counts
            .iter()
            .for_each(|&(index, b)| add(if values[index].abs() > 0.0 { b } else { 0.0 }));
        self.curves.iter().for_each(|(c, curve)| add(c * curve.value(values)));
        (value, size)
    }

    /// The derivatives that are finite and not zero.
    pub fn gradient(&self, values: &[f64]) -> Vec<Term> {
        let mut terms = Vec::with_capacity(self.terms.len());
        self.differentiate(values, 1.0, &mut terms);
        if !self.curves.is_empty() {
            merge(&mut terms);
            terms.retain(|term| term.1.is_finite());
        }
        terms
    }

    fn differentiate(&self, values: &[f64], weight: f64, terms: &mut Vec<Term>) {
        terms.extend(self.terms.iter().map(|&(index, a)| (index, weight * a)));
        self.curves.iter().for_each(|(c, curve)| curve.differentiate(values, weight * c, terms));
    }

    /// Returns the number of parts, as a measure of the work in one evaluation.
    pub fn visit(&mut self, visitor: &mut Visitor) -> usize {
        self.terms.iter_mut().for_each(|term| visitor(&mut term.0, false));
        self.counts.iter_mut().for_each(|term| visitor(&mut term.0, true));
        let curves = self.curves.iter_mut().map(|(_, curve)| match curve {
            Curve::Call(_, argument) => argument.visit(visitor),
            Curve::Fold(first, rest) => {
                first.visit(visitor)
                    + rest.iter_mut().map(|(_, next)| next.visit(visitor)).sum::<usize>()
            }
            Curve::Lookup(parameter, _) => {
                visitor(parameter, false);
                1
            }
            Curve::Truth(logic) => logic.visit(visitor),
        });
        curves.sum::<usize>() + 1 + self.terms.len() + self.counts.len()
    }
}

impl Curve {
    pub fn value(&self, values: &[f64]) -> f64 {
        match self {
            Curve::Call(function, argument) => function.apply(argument.value(values)),
            Curve::Fold(first, rest) => {
                rest.iter().fold(first.value(values), |left, (operator, right)| {
                    operator.apply(left, right.value(values))
                })
            }
            Curve::Lookup(parameter, _) if values[*parameter].is_nan() => 0.0,
            Curve::Lookup(parameter, table) => {
                table.get(values[*parameter] as usize).copied().unwrap_or(f64::NAN)
            }
            Curve::Truth(logic) => f64::from(logic.holds(values)),
        }
    }

    fn differentiate(&self, values: &[f64], mut weight: f64, terms: &mut Vec<Term>) {
        match self {
            Curve::Call(function, argument) => {
                argument.differentiate(
                    values,
                    weight * function.slope(argument.value(values)),
                    terms,
                );
            }
            Curve::Fold(first, rest) => {
                let mut left = first.value(values);
                let mut slopes = Vec::with_capacity(rest.len());
                for (operator, right) in rest {
                    let right = right.value(values);
                    slopes.push(operator.slopes(left, right));
                    left = operator.apply(left, right);
                }
                for ((_, right), (by_left, by_right)) in rest.iter().zip(slopes).rev() {
                    right.differentiate(values, weight * by_right, terms);
                    weight *= by_left;
                }
                first.differentiate(values, weight, terms);
            }
            Curve::Lookup(..) | Curve::Truth(_) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::function::FUNCTIONS;

    #[test]
    fn gradients_agree_with_finite_differences() {
        let inner = || Sum { constant: 0.1, terms: vec![(0, 0.7), (1, 0.4)], ..Sum::default() };
        let other = || Sum { constant: 0.2, terms: vec![(1, 0.3)], ..Sum::default() };
        let smooth =
            FUNCTIONS.iter().filter(|(name, _)| !["floor", "ceil", "round"].contains(name));
        let calls = smooth.map(|&(_, function)| Curve::Call(function, inner()));
        let operators = [
            Operator::Times,
            Operator::Divide,
            Operator::Remainder,
            Operator::Power,
            Operator::Min,
            Operator::Max,
        ];
        let folds = operators.map(|operator| {
            Curve::Fold(inner(), vec![(operator, other()), (Operator::Times, inner())])
        });
        for curve in calls.chain(folds) {
            let sum = other().plus(-1.5, curve.into());
            let at = [0.6, 0.9];
            let gradient = sum.gradient(&at);
            assert_eq!(gradient.len(), 2, "{sum:?}");
            for (index, slope) in gradient {
                let (mut above, mut below) = (at, at);
                above[index] += 1e-6;
                below[index] -= 1e-6;
                assert!(
                    (slope - (sum.value(&above) - sum.value(&below)) / 2e-6).abs() < 1e-7,
                    "{sum:?}"
                );
            }
        }
    }
}
