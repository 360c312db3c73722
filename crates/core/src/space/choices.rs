//! The listed values of an `ordinal` or `categorical` parameter.

use std::collections::HashMap;

use serde_json::Value;

/// Codes from here up stand for categories that a study no longer lists.
const RETIRED: f64 = 1e6;

#[derive(Clone, Debug)]
pub(super) struct Choices {
    pub values: Vec<Value>,
    pub ordered: bool,
    /// The values as numbers, if all of them are numbers. Ascending when `ordered`.
    pub numbers: Option<Vec<f64>>,
    /// A column for each descriptor, holding a number in 0..1 for each value.
    pub descriptors: Vec<Vec<f64>>,
    texts: HashMap<String, usize>,
    others: HashMap<u64, usize>,
    /// By `loosely`. None where two values look alike.
    loose: HashMap<String, Option<usize>>,
}

/// Tells numbers and booleans apart by value, so that 1 and 1.0 are one category.
fn bits(value: &Value) -> Option<u64> {
    value
        .as_f64()
        .map(|number| (number + 0.0).to_bits())
        .or(value.as_bool().map(|flag| u64::MAX - u64::from(flag)))
}

/// A value as it stands in a spreadsheet cell or an object's key.
pub(super) fn label(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// What is left of a label after a spreadsheet, which may change its case and turns "007" into 7.
fn loosely(text: &str, number: Option<f64>) -> String {
    number.map_or_else(|| text.trim().to_lowercase(), |number| number.to_string())
}

impl Choices {
    pub fn new(mut values: Vec<Value>, ordered: bool) -> Choices {
        if ordered && values.iter().all(Value::is_number) {
            values.sort_by(|a, b| a.as_f64().unwrap_or(0.0).total_cmp(&b.as_f64().unwrap_or(0.0)));
        }
        let levels = || values.iter().enumerate();
        let mut loose = HashMap::new();
        for (level, text) in levels().map(|(level, value)| (level, label(value))) {
            let number = text.trim().parse().ok().filter(|number: &f64| number.is_finite());
            loose
                .entry(loosely(&text, number))
                .and_modify(|only| *only = None)
                .or_insert(Some(level));
        }
        Choices {
            ordered,
            loose,
            numbers: values.iter().map(Value::as_f64).collect(),
            descriptors: Vec::new(),
            texts: levels()
                .filter_map(|(level, value)| Some((value.as_str()?.to_owned(), level)))
                .collect(),
            others: levels().filter_map(|(level, value)| Some((bits(value)?, level))).collect(),
            values,
        }
    }

    pub fn find(&self, value: &Value) -> Option<usize> {
        match value {
            Value::String(text) => self.texts.get(text).copied(),
            other => self.others.get(&bits(other)?).copied(),
        }
    }

    /// The value that a spreadsheet cell matches exactly, or else the only one that it matches loosely.
    pub fn find_cell(&self, text: &str, number: Option<f64>) -> Option<usize> {
        let exact = [text, text.trim()].into_iter().find_map(|text| self.texts.get(text).copied());
        exact
            .or_else(|| *self.loose.get(&loosely(text, number))?)
            .or_else(|| *self.loose.get(&loosely(text, None))?)
    }

    /// The numbers of a numeric ordinal, whose points hold the number itself and not a code.
    pub fn ladder(&self) -> Option<&[f64]> {
        self.numbers.as_deref().filter(|_| self.ordered)
    }

    pub fn value_at(&self, level: usize) -> f64 {
        self.ladder().map_or(level as f64, |ladder| ladder[level])
    }

    /// The position among the values: fractional or beyond the ends for a number that is not listed.
    pub fn rank(&self, value: f64) -> f64 {
        match self.ladder() {
            None => value,
            Some([_]) => 0.0,
            Some(ladder) => {
                let above = ladder.partition_point(|&rung| rung < value).clamp(1, ladder.len() - 1);
                (above - 1) as f64
                    + (value - ladder[above - 1]) / (ladder[above] - ladder[above - 1])
            }
        }
    }

    pub fn level_near(&self, value: f64) -> usize {
        ((self.rank(value) + 0.5) as usize).min(self.values.len() - 1)
    }

    /// A code that depends on the value alone (FNV-1a), so that it is the same on every replica.
    pub fn retired_code(value: &Value) -> f64 {
        let text = value.as_f64().map_or_else(|| value.to_string(), |number| number.to_string());
        let hash = text
            .bytes()
            .fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
        RETIRED + f64::from(hash)
    }

    /// The end of an error about a value that is not listed.
    pub fn hint(&self, value: &Value) -> String {
        let labels: Vec<String> = self.values.iter().map(label).collect();
        let near = crate::did_you_mean(&label(value), labels.iter().map(String::as_str));
        if let Some(level) = labels.iter().position(|label| Some(label.as_str()) == near) {
            return format!("did you mean {}?", self.values[level]);
        }
        let shown: Vec<String> = self.values.iter().take(12).map(Value::to_string).collect();
        format!(
            "the values are {}{}",
            shown.join(", "),
            if self.values.len() > 12 { ", …" } else { "" }
        )
    }
}
