//! Gives the tree of a rule its meaning: resolves names and categories, and checks that the types fit.

mod arithmetic;

use serde_json::Value;

use super::Space;
use super::choices::Choices;
use crate::rules::logic::{Logic, Sense};
use crate::rules::sum::{Curve, Sum};
use crate::rules::syntax::{Comparison, Form, Mistake, Node, parse};

type Compiled<T> = Result<T, Mistake>;

pub(super) fn compile(space: &Space, text: &str) -> Compiled<Logic> {
    Compiler { space, budget: 4 * text.len() + 2048 }.logic(&parse(text)?, true)
}

struct Compiler<'a> {
    space: &'a Space,
    /// Chains and `in` repeat their operands, so nested ones could grow without end.
    budget: usize,
}

impl Comparison {
    fn negated(self) -> Comparison {
        match self {
            Comparison::Equal => Comparison::NotEqual,
            Comparison::NotEqual => Comparison::Equal,
            Comparison::Less => Comparison::AtLeast,
            Comparison::AtMost => Comparison::Greater,
            Comparison::Greater => Comparison::AtMost,
            Comparison::AtLeast => Comparison::Less,
        }
    }

    /// `difference` compared with zero.
    fn logic(self, difference: Sum) -> Logic {
        match self {
            Comparison::Equal => Logic::compare(difference, Sense::Zero),
            Comparison::Less => Logic::compare(difference, Sense::BelowZero),
            Comparison::AtMost => Logic::compare(difference, Sense::AtMostZero),
            Comparison::Greater => Logic::compare(difference.times(-1.0), Sense::BelowZero),
            Comparison::AtLeast => Logic::compare(difference.times(-1.0), Sense::AtMostZero),
            Comparison::NotEqual => Logic::Any(vec![
                Comparison::Less.logic(difference.clone()),
                Comparison::Greater.logic(difference),
            ]),
        }
    }
}

fn literal(node: &Node) -> Option<Value> {
    match &node.form {
        Form::Text(text) => Some(Value::from(text.as_str())),
        Form::Truth(truth) => Some(Value::from(*truth)),
        _ => node.number().map(Value::from),
    }
}

/// The values as numbers, with booleans as 0 and 1.
fn as_numbers(choices: &Choices) -> Option<Vec<f64>> {
    choices.values.iter().map(|value| value.as_f64().or(value.as_bool().map(f64::from))).collect()
}

impl<'a> Compiler<'a> {
    fn spend(&mut self, node: &Node, amount: usize) -> Compiled<()> {
        let left = self.budget.checked_sub(amount);
        self.budget = left.ok_or_else(|| {
            Mistake::new(node.at, "this rule repeats too much; split it into simpler ones")
        })?;
        Ok(())
    }

    fn find(&self, node: &Node, name: &str) -> Compiled<usize> {
        self.space.find(name).map_err(|message| {
            let quoted = Value::from(name);
            let mut choices =
                self.space.parameters.iter().filter_map(|parameter| parameter.choices());
            let longer =
                self.space.names().find(|other| other.starts_with(name) && !name.is_empty());
            match longer
                .filter(|other| other.contains(|c: char| !c.is_alphanumeric() && !"_.".contains(c)))
            {
                _ if choices.any(|choices| choices.find(&quoted).is_some()) => Mistake::new(
                    node.at,
                    format!("`{name}` is not a parameter; put a category in quotes: '{name}'"),
                ),
                Some(other) => Mistake::new(
                    node.at,
                    format!("`{name}` is not a parameter; write `{other}` in backquotes"),
                ),
                None => Mistake::new(node.at, message),
            }
        })
    }

    /// The parameter that this node names, if its points hold codes.
    fn coded(&self, node: &Node) -> Compiled<Option<(usize, &'a Choices)>> {
        let Form::Name(name) = &node.form else { return Ok(None) };
        let index = self.find(node, name)?;
        let parameter = &self.space.parameters[index];
        Ok(parameter.choices().filter(|_| !parameter.is_numeric()).map(|choices| (index, choices)))
    }

    /// The condition, or its opposite unless `wanted`.
    fn logic(&mut self, node: &Node, wanted: bool) -> Compiled<Logic> {
        self.spend(node, 1)?;
        let turn = |comparison: Comparison| if wanted { comparison } else { comparison.negated() };
        let (all, parts): (bool, Compiled<Vec<Logic>>) = match &node.form {
            Form::Not(inner) => return self.logic(inner, !wanted),
            Form::And(parts) => {
                (wanted, parts.iter().map(|part| self.logic(part, wanted)).collect())
            }
            Form::Or(parts) => {
                (!wanted, parts.iter().map(|part| self.logic(part, wanted)).collect())
            }
            Form::In(left, items) => (
                !wanted,
                items
                    .iter()
                    .map(|item| self.compare(left, turn(Comparison::Equal), item))
                    .collect(),
            ),
            Form::Compare(first, chain) => {
                let lefts = [&**first].into_iter().chain(chain.iter().map(|link| &link.1));
                (
                    wanted,
                    lefts
                        .zip(chain)
                        .map(|(left, (how, right))| self.compare(left, turn(*how), right))
                        .collect(),
                )
            }
            _ => match self.coded(node)? {
                Some((parameter, choices)) if choices.values.iter().all(Value::is_boolean) => {
                    let values = choices
                        .find(&Value::Bool(true))
                        .map(|level| level as f64)
                        .into_iter()
                        .collect();
                    return Ok(Logic::Among { parameter, values, wanted });
                }
                _ => {
                    return Err(Mistake::new(
                        node.at,
                        "expected a comparison, such as `a + b <= 1`",
                    ));
                }
            },
        };
        Ok(Logic::join(all, parts?))
    }

    fn compare(&mut self, left: &Node, how: Comparison, right: &Node) -> Compiled<Logic> {
        self.spend(left, 1)?;
        let labelled = match (self.coded(left)?, self.coded(right)?) {
            (Some(first), Some(second)) => self.compare_categories(left, first, how, second)?,
            (Some(coded), None) => self.compare_with_label(coded, how, right, false)?,
            (None, Some(coded)) => self.compare_with_label(coded, how, left, true)?,
            (None, None) => None,
        };
        if let Some(logic) = labelled {
            return Ok(logic);
        }
        let before = self.budget;
        let difference = self.sum(left)?.plus(-1.0, self.sum(right)?);
        if how == Comparison::NotEqual {
            self.spend(left, before - self.budget)?;
        }
        Ok(how.logic(difference))
    }

    /// `quench != 'oil'` or `size >= 'medium'`. None if it is a comparison of numbers.
    fn compare_with_label(
        &mut self,
        (parameter, choices): (usize, &Choices),
        how: Comparison,
        label: &Node,
        label_first: bool,
    ) -> Compiled<Option<Logic>> {
        let Some(value) = literal(label) else { return Ok(None) };
        let by_equality = matches!(how, Comparison::Equal | Comparison::NotEqual);
        let known = choices.find(&value);
        // 0 also stands for inactive, and 0 and 1 for booleans.
        let maybe_meant = known.is_none() && (value == 0.0 || choices.values[0].is_boolean());
        if value.is_number()
            && (!by_equality || maybe_meant || value == 0.0)
            && as_numbers(choices).is_some()
        {
            return Ok(None);
        }
        let name = &self.space.parameters[parameter].name;
        let unknown = || {
            Mistake::new(
                label.at,
                format!("{value} is not a value of `{name}`; {}", choices.hint(&value)),
            )
        };
        let level = known.ok_or_else(unknown)?;
        if by_equality {
            return Ok(Some(Logic::Among {
                parameter,
                values: vec![level as f64],
                wanted: how == Comparison::Equal,
            }));
        }
        if !choices.ordered {
            return Err(Mistake::new(
                label.at,
                format!("the values of `{name}` have no order; use ==, != or `in`"),
            ));
        }
        self.spend(label, choices.values.len() / 16)?;
        // Stated as "is not above" for the lower part, so that an inactive parameter ranks below every value.
        let upper = matches!(how, Comparison::Greater | Comparison::AtLeast) != label_first;
        let strict = matches!(how, Comparison::Greater | Comparison::Less);
        let values = (level + usize::from(upper == strict)..choices.values.len())
            .map(|level| level as f64)
            .collect();
        Ok(Some(Logic::Among { parameter, values, wanted: upper }))
    }

    /// `first_solvent != second_solvent`, by value. None if it is a comparison of numbers.
    fn compare_categories(
        &mut self,
        node: &Node,
        (left, lefts): (usize, &Choices),
        how: Comparison,
        (right, rights): (usize, &Choices),
    ) -> Compiled<Option<Logic>> {
        if as_numbers(lefts).is_some() && as_numbers(rights).is_some() {
            return Ok(None);
        }
        let ranked = lefts.ordered && rights.ordered && lefts.values == rights.values;
        if !ranked && !matches!(how, Comparison::Equal | Comparison::NotEqual) {
            return Err(Mistake::new(node.at, "these categories share no order; use == or !="));
        }
        self.spend(node, (lefts.values.len() + rights.values.len()) / 16)?;
        let own = (1..=lefts.values.len()).map(|level| level as f64).collect();
        let matched = rights
            .values
            .iter()
            .map(|value| lefts.find(value).map_or(-1.0, |level| level as f64 + 1.0));
        let difference = Sum::from(Curve::Lookup(left, own))
            .plus(-1.0, Curve::Lookup(right, matched.collect()).into());
        Ok(Some(how.logic(difference)))
    }
}
