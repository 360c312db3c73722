//! Reading the parameter cells of a row: what differs from its trial, or all of them for a new one.

use std::collections::HashMap;

use asktell_core::{ParameterSpec, Settings};
use serde_json::Value;

use super::columns::{Column, Role};
use super::notation::Notation;
use super::number::{Figure, Numeral};
use super::table::{Row, Table};
use super::text::{boolean, fold, is_no_value, keyword, quoted};
use crate::api::Trial;
use crate::error::{Error, Result};
use crate::service::Blueprint;

pub struct ParameterReader<'a> {
    blueprint: &'a Blueprint,
    notation: &'a Notation<'a>,
    fields: Vec<Field<'a>>,
}

/// A column that holds a parameter.
struct Field<'a> {
    column: &'a Column,
    parameter: usize,
    spec: &'a ParameterSpec,
    bounds: Option<(f64, f64)>,
    /// What each text has turned out to be, since looking for a category can be slow.
    categories: HashMap<&'a str, Result<Value, String>>,
}

impl<'a> ParameterReader<'a> {
    pub fn new(blueprint: &'a Blueprint, table: &'a Table, notation: &'a Notation<'a>) -> Self {
        let field = |column: &'a Column| {
            let Role::Parameter(parameter) = column.role else { return None };
            let spec = &blueprint.definition.parameters[parameter];
            let listed = spec.values.iter().flatten().filter_map(Value::as_f64);
            let numbers = listed.chain(spec.min).chain(spec.max).map(|number| (number, number));
            let bounds = numbers.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
            Some(Field { column, parameter, spec, bounds, categories: HashMap::new() })
        };
        Self { blueprint, notation, fields: table.columns.iter().filter_map(field).collect() }
    }

    /// The parameters of a result from elsewhere.
    pub fn all(&mut self, row: &'a Row) -> Result<Settings> {
        let mut settings = Settings::with_capacity(self.fields.len());
        for field in &mut self.fields {
            let value = field.read(row, self.blueprint, self.notation)?;
            if value.is_none() && field.spec.when.is_none() {
                let message =
                    format!("`{}` is missing; a row with no `trial` needs it", field.spec.name);
                return Err(Error::invalid(field.column.place(row.number), message));
            }
            settings.extend(value.map(|value| (field.spec.name.clone(), value)));
        }
        Ok(settings)
    }

    /// As `all`, but checked here, since an export may hold categories that have since been retired.
    pub fn restored(&mut self, row: &'a Row, warnings: &mut Vec<String>) -> Result<Settings> {
        let (mut settings, mut retired) = (Settings::new(), Settings::new());
        let space = self.blueprint.problem.space();
        for field in &mut self.fields {
            let (name, cell) = (&field.spec.name, field.column.cell(row));
            let value = match (field.read(row, self.blueprint, self.notation), &field.spec.values) {
                (Err(_), Some(values)) if !space.is_numeric(field.parameter) => {
                    let place = field.column.place(row.number);
                    warnings.push(format!("{place}: {} is kept as a retired value", quoted(cell)));
                    let number = field.column.numeral(row).filter(|_| field.column.is_numeric);
                    retired.insert(
                        name.clone(),
                        number.map_or(cell.into(), |n| n.figure.value.into()),
                    );
                    Some(values[0].clone())
                }
                (read, _) => read?,
            };
            settings.extend(value.map(|value| (name.clone(), value)));
        }
        let at = format!("row {}", row.number);
        match space.read(&settings) {
            Ok(_) if !retired.is_empty() => {}
            Ok((_, faults)) => warnings.extend(faults.iter().map(|fault| format!("{at}: {fault}"))),
            // The value that stood in for a retired one may have switched another parameter on.
            Err(fault) if self.depends_on(&fault.path, &retired) => {}
            Err(fault) => return Err(Error::from(fault).under(&at)),
        }
        settings.extend(retired);
        Ok(settings)
    }

    fn depends_on(&self, name: &str, parents: &Settings) -> bool {
        let spec = self.blueprint.problem.space().find(name).ok();
        let when = spec.and_then(|at| self.blueprint.definition.parameters[at].when.as_ref());
        when.is_some_and(|when| when.keys().any(|parent| parents.contains_key(parent)))
    }

    /// What was run otherwise than the trial says.
    pub fn changes(
        &mut self,
        row: &'a Row,
        trial: &Trial,
        warnings: &mut Vec<String>,
    ) -> Result<Settings> {
        let (mut changes, mut emptied) = (Settings::new(), Vec::new());
        for field in &mut self.fields {
            if field.is_unchanged(row, trial, self.notation, warnings) {
                continue;
            }
            let spec = field.spec;
            match field.read(row, self.blueprint, self.notation)? {
                Some(value) if held(trial, &spec.name).any(|held| *held == value) => {}
                Some(value) => drop(changes.insert(spec.name.clone(), value)),
                None if trial.parameters.contains_key(&spec.name) => {
                    emptied.push((spec, field.column))
                }
                None => {}
            }
        }
        // An empty cell says nothing, unless another change has switched its parameter off.
        while let Some(at) =
            emptied.iter().position(|(spec, _)| self.depends_on(&spec.name, &changes))
        {
            changes.insert(emptied.swap_remove(at).0.name.clone(), Value::Null);
        }
        for (_, column) in emptied.iter().filter(|(_, column)| !column.cell(row).is_empty()) {
            let (place, cell) = (column.place(row.number), quoted(column.cell(row)));
            warnings.push(format!("{place}: {cell} is read as no value, and so as no change"));
        }
        Ok(changes)
    }
}

/// Every value that a sheet may have been given for this trial.
fn held<'t>(trial: &'t Trial, name: &str) -> impl Iterator<Item = &'t Value> {
    let earlier = trial.earlier_parameters();
    [&trial.parameters].into_iter().chain(earlier).filter_map(move |settings| settings.get(name))
}

impl<'a> Field<'a> {
    fn is_unchanged(
        &self,
        row: &Row,
        trial: &Trial,
        notation: &Notation,
        warnings: &mut Vec<String>,
    ) -> bool {
        let (cell, numeral) = (self.column.cell(row), self.column.numeral(row));
        held(trial, &self.spec.name).any(|held| {
            let (Some(exact), Some(numeral)) = (held.as_f64(), numeral) else {
                return held.as_str() == Some(cell) || held.as_bool().is_some_and(|flag| flag.to_string() == cell);
            };
            let Some(figure) = numeral.readings().find(|figure| figure.is_rounding_of(exact)) else {
                return has_lost_its_point(numeral, exact);
            };
            if (figure.value - exact).abs() <= 1e-9 * exact.abs() || !self.could_be_meant(figure) {
                return true;
            }
            // A sheet that rounds does so to the whole column.
            if notation.shows_finer(self.column.index, figure) {
                return false;
            }
            warnings.push(format!(
                "{}: {} is taken as {exact}, rounded; if it was really run, add a decimal to the cell",
                self.column.place(row.number),
                quoted(cell)
            ));
            true
        })
    }

    /// Whether someone may have chosen this value: one of the parameter's levels, or none of it at all.
    fn could_be_meant(&self, figure: Figure) -> bool {
        let is_listed =
            self.spec.values.iter().flatten().any(|value| value.as_f64() == Some(figure.value));
        let steps =
            self.spec.step.zip(self.spec.min).map(|(step, min)| (figure.value - min) / step);
        let is_on_step = steps.is_some_and(|steps| (steps - steps.round()).abs() < 1e-9);
        is_listed || is_on_step || (figure.value == 0.0 && figure.place >= 0)
    }

    /// `None` if the cell has no value.
    fn read(
        &mut self,
        row: &'a Row,
        blueprint: &Blueprint,
        notation: &Notation,
    ) -> Result<Option<Value>> {
        let (column, cell) = (self.column, self.column.cell(row));
        let (space, parameter, bounds) = (blueprint.problem.space(), self.parameter, self.bounds);
        let read = || {
            let numeral = column.numeral(row);
            let figure =
                numeral.map(|numeral| notation.settle(column.index, cell, numeral, bounds));
            let number = figure.clone().and_then(Result::ok).map(|figure| figure.value);
            let value = space.read_cell(parameter, cell, number);
            value.map_err(|fault| figure.and_then(Result::err).unwrap_or(fault.message))
        };
        let value = match &self.spec.values {
            None => read(),
            Some(values) => {
                let loosely = || read().or_else(|fault| loose_match(values, cell).ok_or(fault));
                self.categories.entry(cell).or_insert_with(loosely).clone()
            }
        };
        match value {
            Ok(value) => Ok(Some(value)),
            Err(_) if is_no_value(&keyword(cell)) || keyword(cell) == "nan" => Ok(None),
            Err(fault) => Err(Error::invalid(column.place(row.number), fault)),
        }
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

fn loose_match(values: &[Value], cell: &str) -> Option<Value> {
    let folded = fold(&cell[..cell.floor_char_boundary(4_096)]);
    let flag = boolean(&folded).or(["0", "1"].contains(&cell).then_some(cell == "1"));
    let mut fitting = values.iter().filter(|value| match value {
        Value::String(label) => fold(label) == folded,
        other => flag.is_some() && other.as_bool() == flag,
    });
    fitting.next().filter(|_| fitting.next().is_none()).cloned()
}
