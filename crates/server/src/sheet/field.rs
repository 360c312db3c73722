//! A column that holds a parameter: what its cells say, and whether that is what a trial holds.

use std::collections::HashMap;

use asktell_core::ParameterSpec;
use asktell_core::space::{ParameterType, Scale};
use serde_json::Value;

use super::categories::Categories;
use super::columns::{Column, Role};
use super::notation::{Extent, Notation};
use super::number::{Figure, Numeral};
use super::table::{Row, Table};
use super::text::{is_no_value, keyword, quoted};
use crate::api::Trial;
use crate::engine::CompiledStudy;
use crate::error::{Error, Result};

/// Nobody dispenses to this many digits, so only a spreadsheet rounds to them.
const DISPLAY_DIGITS: i32 = 5;
/// Shares of a parameter's range. A rounding that moves it by more is worth a word, and by more
/// than the second is another experiment.
const NOTICEABLE: f64 = 0.01;
const MATERIAL: f64 = 0.05;

pub struct Field<'a> {
    pub column: &'a Column,
    pub parameter: usize,
    pub spec: &'a ParameterSpec,
    compiled: &'a CompiledStudy,
    notation: &'a Notation<'a>,
    extent: Option<Extent>,
    categories: Option<Categories<'a>>,
    /// What each text has turned out to be, since looking for a category can be slow.
    known: HashMap<&'a str, Cell>,
}

#[derive(Clone)]
pub enum Cell {
    Value(Value),
    Empty,
    /// It is no value of the parameter, for this reason.
    Unknown(String),
    Ambiguous(String),
}

/// How a cell stands to the value that a trial has.
pub enum Change {
    None,
    /// No change, though someone may have meant one.
    Rounded {
        exact: f64,
    },
    Emptied,
    To(Value),
}

impl<'a> Field<'a> {
    pub fn new(
        column: &'a Column,
        compiled: &'a CompiledStudy,
        table: &'a Table,
        notation: &'a Notation<'a>,
    ) -> Option<Self> {
        let Role::Parameter(parameter) = column.role else { return None };
        let spec = &compiled.definition.parameters[parameter];
        let listed = spec.values.iter().flatten().filter_map(Value::as_f64);
        let numbers = listed.chain(spec.min).chain(spec.max).map(|number| (number, number));
        let bounds = numbers.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let is_whole = spec.kind == ParameterType::Int;
        let extent = bounds.map(|(min, max)| Extent { min, max, is_whole });
        let categories = spec.values.as_ref().map(|values| Categories::new(values, column, table));
        let known = HashMap::new();
        Some(Self { column, parameter, spec, compiled, notation, extent, categories, known })
    }

    pub fn cell(&mut self, row: &'a Row) -> Cell {
        if self.categories.is_none() {
            return self.interpret(row);
        }
        let text = self.column.cell(row);
        if !self.known.contains_key(text) {
            self.known.insert(text, self.interpret(row));
        }
        self.known[text].clone()
    }

    /// `None` if the cell has no value.
    pub fn read(&mut self, row: &'a Row) -> Result<Option<Value>> {
        match self.cell(row) {
            Cell::Value(value) => Ok(Some(value)),
            Cell::Empty => Ok(None),
            Cell::Unknown(fault) | Cell::Ambiguous(fault) => Err(self.refuse(row, fault)),
        }
    }

    fn refuse(&self, row: &Row, fault: String) -> Error {
        Error::invalid(self.column.place(row.number), fault)
    }

    fn interpret(&self, row: &Row) -> Cell {
        let (text, categories) = (self.column.cell(row), self.categories.as_ref());
        if let Some(value) = categories.and_then(|categories| categories.literal(text)) {
            return Cell::Value(value);
        }
        let settle = |numeral| self.notation.settle(self.column.index, text, numeral, self.extent);
        let figure = self.column.numeral(row).map(settle).transpose();
        let number = figure.as_ref().ok().and_then(|figure| Some(figure.as_ref()?.value));
        let found = self.compiled.problem.space().read_cell(self.parameter, text, number);
        match found.or_else(|fault| categories.and_then(|all| all.loose_match(text)).ok_or(fault)) {
            Ok(value) => match categories.and_then(|categories| categories.doubt(text, &value)) {
                Some(doubt) => Cell::Ambiguous(doubt),
                None => Cell::Value(value),
            },
            Err(_) if is_no_value(&keyword(text)) || keyword(text) == "nan" => Cell::Empty,
            Err(fault) => figure.map_or_else(Cell::Ambiguous, |_| Cell::Unknown(fault.message)),
        }
    }

    /// Every value that a sheet may have been given for this trial.
    fn held<'t>(&self, trial: &'t Trial) -> impl Iterator<Item = &'t Value> + use<'t, 'a> {
        let (name, earlier) = (&self.spec.name, trial.earlier_parameters());
        [&trial.parameters]
            .into_iter()
            .chain(earlier)
            .filter_map(move |settings| settings.get(name))
    }

    pub fn change(&mut self, row: &'a Row, trial: &Trial) -> Result<Change> {
        let (text, numeral) = (self.column.cell(row), self.column.numeral(row));
        let is_printed = |held: &Value| match (held.as_f64(), numeral) {
            (Some(exact), Some(numeral)) => {
                let is_exact = |figure: Figure| (figure.value - exact).abs() <= 1e-9 * exact.abs();
                numeral.readings().any(is_exact) || has_lost_its_point(numeral, exact)
            }
            _ => {
                held.as_str() == Some(text)
                    || held.as_bool().is_some_and(|flag| flag.to_string() == text)
            }
        };
        if self.held(trial).any(is_printed) {
            return Ok(Change::None);
        }
        let rounded = self.held(trial).filter_map(Value::as_f64).find_map(|exact| {
            Some((
                exact,
                numeral?,
                numeral?.readings().find(|figure| figure.is_rounding_of(exact))?,
            ))
        });
        if let Some((exact, numeral, figure)) = rounded
            && let Some(change) = self.rounding(row, exact, numeral, figure)?
        {
            return Ok(change);
        }
        Ok(match self.read(row)? {
            Some(value) if self.held(trial).any(|held| *held == value) => Change::None,
            Some(value) => Change::To(value),
            None => Change::Emptied,
        })
    }

    /// Whether a spreadsheet made `figure` of `exact`. `None` if someone typed it.
    fn rounding(
        &self,
        row: &Row,
        exact: f64,
        numeral: Numeral,
        figure: Figure,
    ) -> Result<Option<Change>> {
        let is_level = self.is_level(figure);
        if !is_level && (numeral.has_exponent || figure.digits() >= DISPLAY_DIGITS) {
            return Ok(Some(Change::None));
        }
        let tolerated = match self.notation.rounds_to(self.column.index, exact, figure) {
            Some(false) => return Ok(None),
            // Nobody writes `0.00` for none at all.
            _ if figure.value == 0.0 && figure.place < 0 && self.spec.scale == Some(Scale::Log) => {
                return Ok(Some(Change::None));
            }
            Some(true) => MATERIAL,
            None => NOTICEABLE,
        };
        let gap = self.gap(exact, figure.value);
        if gap > tolerated {
            let fault = format!(
                "{} is ambiguous: it may be {exact}, rounded, or what was really run; empty the cell \
                 if the trial ran as planned, or else add decimals to it",
                quoted(self.column.cell(row))
            );
            return Err(self.refuse(row, fault));
        }
        Ok(Some(if is_level || gap > NOTICEABLE {
            Change::Rounded { exact }
        } else {
            Change::None
        }))
    }

    /// Whether it is one of the parameter's levels, or none of it at all.
    fn is_level(&self, figure: Figure) -> bool {
        let is_listed =
            self.spec.values.iter().flatten().any(|value| value.as_f64() == Some(figure.value));
        let steps =
            self.spec.step.zip(self.spec.min).map(|(step, min)| (figure.value - min) / step);
        let is_on_step = steps.is_some_and(|steps| (steps - steps.round()).abs() < 1e-9);
        is_listed || is_on_step || (figure.value == 0.0 && figure.place >= 0)
    }

    /// How far apart two values are, as a share of the range.
    pub fn gap(&self, a: f64, b: f64) -> f64 {
        let Some(Extent { min, max, .. }) = self.extent else { return f64::INFINITY };
        let place =
            |value: f64| if self.spec.scale == Some(Scale::Log) { value.ln() } else { value };
        let gap = (place(a) - place(b)).abs() / (place(max) - place(min));
        if gap.is_nan() { f64::INFINITY } else { gap }
    }

    /// Roughly how often another study's trial would have this value too.
    pub fn chance(&self, value: &Value) -> f64 {
        /// Searches favour the bounds, and leaving an ingredient out.
        const AT_AN_END: f64 = 0.3;
        const LEAST: f64 = 0.002;
        let levels = match (&self.spec.values, self.extent) {
            (Some(values), _) => values.len() as f64,
            (None, Some(Extent { min, max, is_whole })) => {
                1.0 + (max - min) / self.spec.step.unwrap_or(f64::from(is_whole))
            }
            (None, None) => 1.0,
        };
        let ends = self.extent.map(|extent| [extent.min, extent.max, 0.0]);
        let is_at_an_end =
            ends.zip(value.as_f64()).is_some_and(|(ends, value)| ends.contains(&value));
        levels.recip().max(if is_at_an_end { AT_AN_END } else { LEAST })
    }
}

/// A spreadsheet with the other decimal mark opens 12.3456 as 123456, and saves that as `123.456`.
fn has_lost_its_point(numeral: Numeral, exact: f64) -> bool {
    let whole = match numeral {
        Numeral { is_ambiguous: true, .. } => numeral.figure.shifted(3).value,
        Numeral { grouping: Some(_), decimal: None, .. } => numeral.figure.value,
        _ => return false,
    };
    let decimals = exact.to_string().split_once('.').map_or(0, |(_, fraction)| fraction.len());
    decimals >= 3 && (whole / 10f64.powi(decimals as i32) - exact).abs() <= 1e-13 * exact.abs()
}
