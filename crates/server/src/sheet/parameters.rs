//! Reading the parameter cells of a row: what differs from its trial, or all of them for a new one.

use asktell_core::Settings;
use serde_json::Value;

use super::field::{Cell, Change, Field};
use super::notation::Notation;
use super::table::{Row, Table};
use super::text::quoted;
use crate::api::Trial;
use crate::engine::CompiledStudy;
use crate::error::{Error, Result};

pub struct ParameterReader<'a> {
    compiled: &'a CompiledStudy,
    pub fields: Vec<Field<'a>>,
}

impl<'a> ParameterReader<'a> {
    pub fn new(compiled: &'a CompiledStudy, table: &'a Table, notation: &'a Notation<'a>) -> Self {
        let field = |column| Field::new(column, compiled, table, notation);
        Self { compiled, fields: table.columns.iter().filter_map(field).collect() }
    }

    /// The parameters of a result from elsewhere.
    pub fn all(&mut self, row: &'a Row) -> Result<Settings> {
        let mut settings = Settings::with_capacity(self.fields.len());
        for field in &mut self.fields {
            let value = field.read(row)?;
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
        let space = self.compiled.problem.space();
        for field in &mut self.fields {
            let (name, cell) = (&field.spec.name, field.column.cell(row));
            let value = match (field.cell(row), &field.spec.values) {
                (Cell::Unknown(_), Some(values)) if !space.is_numeric(field.parameter) => {
                    let place = field.column.place(row.number);
                    warnings.push(format!("{place}: {} is kept as a retired value", quoted(cell)));
                    let number = field.column.numeral(row).filter(|_| field.column.is_numeric);
                    retired.insert(
                        name.clone(),
                        number.map_or(cell.into(), |n| n.figure.value.into()),
                    );
                    Some(values[0].clone())
                }
                _ => field.read(row)?,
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
        let spec = self.compiled.problem.space().find(name).ok();
        let when = spec.and_then(|at| self.compiled.definition.parameters[at].when.as_ref());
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
            let (spec, column) = (field.spec, field.column);
            match field.change(row, trial)? {
                Change::To(value) => drop(changes.insert(spec.name.clone(), value)),
                Change::Emptied if trial.parameters.contains_key(&spec.name) => emptied.push((spec, column)),
                Change::Rounded { exact } => warnings.push(format!(
                    "{}: {} is taken as {exact}, rounded; if it was really run, add a decimal to the cell",
                    column.place(row.number),
                    quoted(column.cell(row))
                )),
                Change::Emptied | Change::None => {}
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
