//! Outcome constraints: a measured metric compared with a number.

use super::syntax::{Comparison, Form, Mistake, Node, parse};
use crate::Invalid;

const SHAPE: &str = "an outcome constraint compares one metric with a number, as in `density <= 8.1`; \
                     put a name with spaces or symbols in `backquotes`";

#[derive(Clone, Debug, PartialEq)]
pub struct Bound {
    pub metric: String,
    pub limit: f64,
    pub upper: bool,
    pub strict: bool,
}

/// Reads `density <= 8.1`, `0.9 < recall`, `2 <= ph <= 9`, or several of them joined by `and`.
pub fn parse_bounds(text: &str) -> Result<Vec<Bound>, Invalid> {
    let mut bounds = Vec::new();
    let gathered = parse(text).and_then(|node| gather(&node, &mut bounds));
    gathered.map(|()| bounds).map_err(|mistake| Invalid::new("", mistake.explain(text)))
}

fn gather(node: &Node, bounds: &mut Vec<Bound>) -> Result<(), Mistake> {
    let (mut left, chain) = match &node.form {
        Form::And(parts) => return parts.iter().try_for_each(|part| gather(part, bounds)),
        Form::Compare(first, chain) => (&**first, chain),
        _ => return Err(Mistake::new(node.at, SHAPE)),
    };
    for (comparison, right) in chain {
        if matches!(comparison, Comparison::Equal | Comparison::NotEqual) {
            let advice = "a measurement is never exact: give a range such as `6.9 <= ph <= 7.1`, or a `match` goal";
            return Err(Mistake::new(left.at, advice));
        }
        let rising = matches!(comparison, Comparison::Less | Comparison::AtMost);
        let (metric, limit, upper) = match (&left.form, left.number(), &right.form, right.number())
        {
            (Form::Name(metric), _, _, Some(limit)) => (metric, limit, rising),
            (_, Some(limit), Form::Name(metric), _) => (metric, limit, !rising),
            (Form::Name(_), ..) | (_, Some(_), ..) => return Err(Mistake::new(right.at, SHAPE)),
            _ => return Err(Mistake::new(left.at, SHAPE)),
        };
        let strict = matches!(comparison, Comparison::Less | Comparison::Greater);
        bounds.push(Bound { metric: metric.clone(), limit, upper, strict });
        left = right;
    }
    Ok(())
}
