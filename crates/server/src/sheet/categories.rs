//! Finding the listed value that a cell stands for, after a spreadsheet or a person has respelt it.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::columns::Column;
use super::number::Numeral;
use super::table::Table;
use super::text::{boolean, fold, is_no_value, keyword, quoted, trim};

pub struct Categories<'a> {
    values: &'a [Value],
    column: &'a Column,
    table: &'a Table,
    /// By what a spreadsheet saves them as, the labels that it would change.
    respelt: OnceCell<HashMap<String, &'a str>>,
    /// Whether the column holds one of those as it is listed, and so has not been changed.
    is_intact: OnceCell<bool>,
}

impl<'a> Categories<'a> {
    pub fn new(values: &'a [Value], column: &'a Column, table: &'a Table) -> Self {
        Self { values, column, table, respelt: OnceCell::new(), is_intact: OnceCell::new() }
    }

    fn labels(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.values.iter().filter_map(Value::as_str)
    }

    /// The label after an apostrophe, which says that it is meant to the letter.
    pub fn literal(&self, cell: &str) -> Option<Value> {
        let text = cell.strip_prefix('\'')?;
        let is_listed = |text| self.labels().any(|label| label == text);
        (is_listed(text) && !is_listed(cell)).then(|| text.into())
    }

    /// Why a cell that was `found` to be one value may mean something else.
    pub fn doubt(&self, cell: &str, found: &Value) -> Option<String> {
        let word = keyword(cell);
        // "None" is the same thing in any letter case.
        if found.as_str() != Some(cell) && word != "none" && (is_no_value(&word) || word == "nan") {
            let cell = quoted(cell);
            return Some(format!(
                "{cell} is ambiguous: it may be {found} or no value; spell it exactly, or empty the cell"
            ));
        }
        let respelt = self.respelt.get_or_init(|| {
            let saved = self.labels().filter_map(|label| Some((as_saved(label)?, label)));
            saved.filter(|(saved, label)| saved != label).collect()
        });
        let twin = *respelt.get(cell).filter(|twin| found.as_str() != Some(twin))?;
        let is_intact = self.is_intact.get_or_init(|| {
            let fragile: HashSet<_> = respelt.values().copied().collect();
            self.table.rows.iter().any(|row| fragile.contains(self.column.cell(row)))
        });
        (!is_intact).then(|| {
            format!(
                "{} is ambiguous: a spreadsheet also makes that of {twin:?}; keep the column as text, \
                 put an apostrophe before the value, or empty the cell if the trial ran as planned",
                quoted(cell)
            )
        })
    }

    /// The only value that fits, if letter case, spacing and the language of booleans do not count.
    pub fn loose_match(&self, cell: &str) -> Option<Value> {
        let folded = fold(&cell[..cell.floor_char_boundary(4_096)]);
        let flag = boolean(&folded).or(["0", "1"].contains(&cell).then_some(cell == "1"));
        let mut fitting = self.values.iter().filter(|value| match value {
            Value::String(label) => fold(label) == folded,
            other => flag.is_some() && other.as_bool() == flag,
        });
        fitting.next().filter(|_| fitting.next().is_none()).cloned()
    }
}

/// What a spreadsheet saves for a label that it takes for a number or a boolean.
fn as_saved(label: &str) -> Option<String> {
    let label = trim(label);
    if ["true", "false"].iter().any(|word| label.eq_ignore_ascii_case(word)) {
        return Some(label.to_uppercase());
    }
    let number = Numeral::parse(label, None).filter(|numeral| !numeral.percent)?.figure.value;
    let mark = if label.contains(',') && !label.contains('.') { "," } else { "." };
    Some(number.to_string().replace('.', mark))
}
