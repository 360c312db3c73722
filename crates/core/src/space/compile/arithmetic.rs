//! The parts of a rule that are numbers.

use super::{Compiled, Compiler, as_numbers};
use crate::did_you_mean;
use crate::rules::function::{FUNCTIONS, Operator};
use crate::rules::sum::{Curve, Sum};
use crate::rules::syntax::{Comparison, Form, Mistake, Node};

const OTHER_FUNCTIONS: [&str; 5] = ["nonzero", "sum", "min", "max", "pow"];

impl Compiler<'_> {
    pub(super) fn sum(&mut self, node: &Node) -> Compiled<Sum> {
        self.spend(node, 1)?;
        let sum = match &node.form {
            Form::Number(number) => Sum::from(*number),
            Form::Truth(truth) => Sum::from(f64::from(*truth)),
            Form::Text(_) => {
                let advice = "quoted text can only be compared with a categorical parameter; names go in `backquotes`";
                return Err(Mistake::new(node.at, advice));
            }
            Form::Name(name) => self.value_of(node, name)?,
            Form::Call(name, arguments) => self.call(node, name, arguments)?,
            Form::Sum(terms) => terms.iter().try_fold(Sum::default(), |sum, (sign, term)| {
                Ok::<Sum, Mistake>(sum.plus(if *sign == '-' { -1.0 } else { 1.0 }, self.sum(term)?))
            })?,
            Form::Product(factors) => {
                let operator = |sign: char| match sign {
                    '*' => Operator::Times,
                    '/' => Operator::Divide,
                    _ => Operator::Remainder,
                };
                self.fold(
                    &factors[0].1,
                    factors[1..].iter().map(|(sign, factor)| (operator(*sign), factor)),
                )?
            }
            Form::Power(base, exponent) => self.fold(base, [(Operator::Power, &**exponent)])?,
            _ => self.truth(node)?,
        };
        let mut coefficients =
            sum.terms.iter().chain(&sum.counts).map(|term| term.1).chain([sum.constant]);
        if coefficients.all(f64::is_finite) && sum.curves.iter().all(|curve| curve.0.is_finite()) {
            Ok(sum)
        } else {
            Err(Mistake::new(node.at, "this is undefined or too large"))
        }
    }

    fn value_of(&mut self, node: &Node, name: &str) -> Compiled<Sum> {
        let Some((parameter, choices)) = self.coded(node)? else {
            return Ok(Sum { terms: vec![(self.find(node, name)?, 1.0)], ..Sum::default() });
        };
        self.spend(node, choices.values.len() / 16)?;
        let advice = || {
            format!(
                "`{name}` is not a number; compare it with a value, as in `{name}` == {}",
                choices.values[0]
            )
        };
        Ok(Curve::Lookup(
            parameter,
            as_numbers(choices).ok_or_else(|| Mistake::new(node.at, advice()))?,
        )
        .into())
    }

    /// A condition used as a number. `(x > 0)` of an amount is `nonzero(x)`, which the search handles better.
    fn truth(&mut self, node: &Node) -> Compiled<Sum> {
        if let Form::Compare(left, chain) = &node.form
            && let (Form::Name(name), [(how, right)]) = (&left.form, &chain[..])
            && right.number() == Some(0.0)
        {
            let parameter = &self.space.parameters[self.find(left, name)?];
            let positive = *how == Comparison::Greater && parameter.bounds().0 >= 0.0;
            if parameter.is_numeric() && (positive || *how == Comparison::NotEqual) {
                return self.nonzero(left);
            }
        }
        Ok(Curve::Truth(self.logic(node, true)?).into())
    }

    fn nonzero(&mut self, node: &Node) -> Compiled<Sum> {
        let before = self.budget;
        let sum = self.sum(node)?;
        if matches!(node.form, Form::Name(_)) && sum.curves.is_empty() {
            return Ok(Sum { counts: sum.terms, ..Sum::default() });
        }
        self.spend(node, before - self.budget)?;
        Ok(Curve::Truth(Comparison::NotEqual.logic(sum)).into())
    }

    fn call(&mut self, node: &Node, name: &str, arguments: &[Node]) -> Compiled<Sum> {
        let function = FUNCTIONS.iter().find(|known| known.0 == name).map(|known| known.1);
        match (name, function, arguments) {
            ("nonzero" | "sum", ..) => {
                arguments.iter().try_fold(Sum::default(), |sum, argument| {
                    Ok(sum.plus(
                        1.0,
                        if name == "sum" { self.sum(argument)? } else { self.nonzero(argument)? },
                    ))
                })
            }
            ("min", _, [first, rest @ ..]) => {
                self.fold(first, rest.iter().map(|next| (Operator::Min, next)))
            }
            ("max", _, [first, rest @ ..]) => {
                self.fold(first, rest.iter().map(|next| (Operator::Max, next)))
            }
            ("pow", _, [base, exponent]) => self.fold(base, [(Operator::Power, exponent)]),
            ("pow", ..) => Err(Mistake::new(node.at, "`pow` takes two arguments")),
            (_, Some(function), [argument]) => {
                let argument = self.sum(argument)?;
                Ok(argument.as_constant().map_or_else(
                    || Curve::Call(function, argument).into(),
                    |x| function.apply(x).into(),
                ))
            }
            (_, Some(_), _) => Err(Mistake::new(node.at, format!("`{name}` takes one argument"))),
            _ => {
                let known: Vec<&str> = OTHER_FUNCTIONS
                    .into_iter()
                    .chain(FUNCTIONS.iter().map(|known| known.0))
                    .collect();
                let hint = match did_you_mean(name, known.iter().copied()) {
                    Some(near) => format!("did you mean `{near}`?"),
                    None => format!(
                        "there are {}; a name with brackets goes in `backquotes`",
                        known.join(", ")
                    ),
                };
                Err(Mistake::new(node.at, format!("there is no such function; {hint}")))
            }
        }
    }

    /// Applies operators from left to right, staying linear for as long as the operands allow.
    fn fold<'n>(
        &mut self,
        first: &Node,
        rest: impl IntoIterator<Item = (Operator, &'n Node)>,
    ) -> Compiled<Sum> {
        let (mut left, mut factor) = (self.sum(first)?, 1.0);
        let mut pending = Vec::new();
        for (operator, node) in rest {
            let right = self.sum(node)?;
            match (operator, left.as_constant(), right.as_constant()) {
                (Operator::Divide | Operator::Remainder, _, Some(0.0)) => {
                    return Err(Mistake::new(node.at, "this divides by zero"));
                }
                _ if !pending.is_empty() => pending.push((operator, right)),
                (_, Some(a), Some(b)) => left = operator.apply(a, b).into(),
                (Operator::Times, Some(a), None) => (left, factor) = (right, a),
                (Operator::Times | Operator::Divide, None, Some(b)) => {
                    factor = operator.apply(factor, b)
                }
                _ => pending.push((operator, right)),
            }
        }
        let left = left.times(factor);
        Ok(if pending.is_empty() { left } else { Curve::Fold(left, pending).into() })
    }
}
