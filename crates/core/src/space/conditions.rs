//! Conditional parameters: checking `when`, and deciding which parameters a point has.

use std::collections::BTreeMap;

use serde_json::Value;

use super::Space;
use super::parameter::{Condition, Parameter};
use crate::Invalid;

impl Space {
    /// Paths are relative to the parameter.
    pub(super) fn read_conditions(
        &self,
        when: &BTreeMap<String, Value>,
    ) -> Result<Vec<Condition>, Invalid> {
        let read = |name: &str, listed: &Value| {
            let parent = self.find(name)?;
            let parameter = &self.parameters[parent];
            if parameter.levels().is_none() {
                return Err(format!(
                    "`{name}` is continuous; `when` needs a parameter with listed values or steps"
                ));
            }
            let listed = listed.as_array().map_or(std::slice::from_ref(listed), Vec::as_slice);
            if listed.is_empty() {
                return Err("list at least one value".to_owned());
            }
            let mut values = listed
                .iter()
                .map(|value| parameter.read_legal(value))
                .collect::<Result<Vec<_>, _>>()?;
            values.sort_by(f64::total_cmp);
            values.dedup();
            Ok(Condition { parent, values })
        };
        when.iter()
            .map(|(name, listed)| {
                read(name, listed).map_err(|message| Invalid::new(format!("when.{name}"), message))
            })
            .collect()
    }

    /// Every parameter, each after those that its `when` names.
    pub(super) fn parents_first(&self) -> impl Iterator<Item = usize> {
        (0..self.len())
            .filter(|&index| self.parameters[index].when.is_empty())
            .chain(self.conditional.iter().copied())
    }

    /// Blanks the parameters whose `when` fails, and gives a value to those that lack one although it holds.
    pub(super) fn settle(&self, values: &mut [f64], mut fill: impl FnMut(usize) -> f64) {
        for &index in &self.conditional {
            if !self.parameters[index].is_active(values) {
                values[index] = f64::NAN;
            } else if values[index].is_nan() {
                values[index] = fill(index);
            }
        }
    }
}

/// The conditional parameters, each after those that it depends on.
pub(super) fn order(parameters: &[Parameter]) -> Result<Vec<usize>, Invalid> {
    let mut waiting: Vec<usize> = parameters.iter().map(|parameter| parameter.when.len()).collect();
    let mut children = vec![Vec::new(); parameters.len()];
    for (child, parameter) in parameters.iter().enumerate() {
        parameter.when.iter().for_each(|condition| children[condition.parent].push(child));
    }
    let mut ready: Vec<usize> =
        (0..parameters.len()).filter(|&index| waiting[index] == 0).collect();
    let mut order = Vec::new();
    while let Some(parent) = ready.pop() {
        for &child in &children[parent] {
            waiting[child] -= 1;
            if waiting[child] == 0 {
                ready.push(child);
                order.push(child);
            }
        }
    }
    let Some(mut at) = waiting.iter().position(|&count| count > 0) else { return Ok(order) };
    // Every stuck parameter has a stuck parent, so following them ends in a cycle.
    let mut trail = Vec::new();
    while !trail.contains(&at) {
        trail.push(at);
        at = parameters[at]
            .when
            .iter()
            .map(|when| when.parent)
            .find(|&parent| waiting[parent] > 0)
            .unwrap_or(at);
    }
    let cycle = trail.iter().skip_while(|&&index| index != at).take(12).chain([&at]);
    let names: Vec<String> = cycle.map(|&index| format!("`{}`", parameters[index].name)).collect();
    Err(Invalid::new(
        format!("parameters[{at}].when"),
        format!("`when` runs in a cycle: {}", names.join(" needs ")),
    ))
}
