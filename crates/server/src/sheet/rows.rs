//! Turning the rows of a sheet into observations.

use std::collections::HashMap;

use serde_json::Value;

use super::columns::{Column, Role};
use super::identity::Identifier;
use super::notation::Notation;
use super::parameters::ParameterReader;
use super::table::{Row, Table};
use super::text::{boolean, counted, ending, is_no_value, is_summary, keyword, quoted, trim};
use crate::api::{Ending, Observation, Reading, Restored, State, Trial};
use crate::error::{Error, Result};
use crate::service::{Batch, Blueprint};
use crate::{json, limits};

/// The faults that one refusal lists, so that a file need not be sent once for each.
const FAULTS: usize = 20;

/// Names the column in an error whose path, such as `row 7.values.yield`, names a field.
pub fn with_column(error: Error, columns: &[Column], blueprint: &Blueprint) -> Error {
    let locate = || {
        let [fault] = error.errors.as_slice() else { return None };
        let (row, field) = fault.path.strip_prefix("row ")?.split_once('.')?;
        let role = || {
            Some(match field.split_once('.') {
                Some(("values", name)) => Role::Metric(name.to_owned()),
                Some(("stderr", name)) => Role::Stderr(name.to_owned()),
                Some(("parameters", name)) => {
                    Role::Parameter(blueprint.problem.space().find(name).ok()?)
                }
                _ if field == "state" => Role::State,
                _ if field == "key" => Role::Key,
                _ => Role::Parameter(blueprint.problem.space().find(field).ok()?),
            })
        };
        let (row, role) = (row.parse().ok()?, role());
        let column = columns.iter().find(|column| Some(&column.role) == role.as_ref());
        let place = column.map_or_else(|| format!("row {row}"), |column| column.place(row));
        Some(Error::at(error.code, place, &fault.message))
    };
    locate().unwrap_or(error)
}

pub struct RowReader<'a> {
    blueprint: &'a Blueprint,
    table: &'a Table,
    identify: Identifier<'a>,
    notation: &'a Notation<'a>,
    parameters: ParameterReader<'a>,
    trials: HashMap<u64, &'a Trial>,
    /// The ids of `trials` by their parameters, once a row has departed from its own.
    by_settings: HashMap<String, u64>,
    warnings: Vec<String>,
}

impl<'a> RowReader<'a> {
    pub fn new(
        blueprint: &'a Blueprint,
        table: &'a Table,
        identify: Identifier<'a>,
        notation: &'a Notation<'a>,
        trials: &'a [Trial],
    ) -> Self {
        Self {
            blueprint,
            table,
            identify,
            notation,
            parameters: ParameterReader::new(blueprint, table, notation),
            trials: trials.iter().map(|trial| (trial.id, trial)).collect(),
            by_settings: HashMap::new(),
            warnings: table.warnings.clone(),
        }
    }

    pub fn read_all(mut self) -> Result<Batch> {
        let (mut observations, mut numbers, mut faults) = (Vec::new(), Vec::new(), Vec::new());
        let (mut skipped, mut unlisted) = (0, 0);
        for (index, row) in self.table.rows.iter().enumerate() {
            if let Some(kind) = self.decoration(row, index == 0) {
                self.warnings.push(format!("row {}: skipped as a row of {kind}", row.number));
                continue;
            }
            match self.read(row) {
                Ok(Some(observation)) => {
                    observations.push(observation);
                    numbers.push(row.number);
                }
                Ok(None) => skipped += 1,
                Err(fault) => faults.push(with_column(fault, &self.table.columns, self.blueprint)),
            }
            if faults.len() == FAULTS {
                break;
            }
            unlisted += self.warnings.len().saturating_sub(limits::WARNINGS);
            self.warnings.truncate(limits::WARNINGS);
        }
        if let Some(first) = faults.first() {
            let more = if faults.len() > 1 { " (`errors` lists more)" } else { "" };
            let errors = faults.iter().flat_map(|fault| fault.errors.clone()).collect();
            return Err(Error {
                detail: format!("{}{more}", first.detail),
                errors,
                ..first.clone()
            });
        }
        let mut warnings = self.warnings;
        if skipped > 0 {
            warnings.insert(
                0,
                format!("skipped {} with no result and no state", counted(skipped, "row")),
            );
        }
        warnings
            .extend((unlisted > 0).then(|| format!("and {unlisted} more warnings about cells")));
        warnings.extend(
            self.table.rows.is_empty().then(|| "there are no rows under the header".into()),
        );
        let place = Box::new(move |index: usize| format!("row {}", numbers[index]));
        Ok(Batch { observations, place, warnings, premise: None })
    }

    /// What a row is, if it is not data.
    fn decoration(&self, row: &Row, is_first: bool) -> Option<&'static str> {
        let mut filled = self.table.columns.iter().filter(|column| !column.cell(row).is_empty());
        let is_category =
            |column: &Column| matches!(column.role, Role::Parameter(_)) && !column.is_numeric;
        let is_listed = |column: &Column| match column.role {
            Role::Parameter(at) => {
                self.blueprint.problem.space().read_cell(at, column.cell(row), None).is_ok()
            }
            _ => false,
        };
        let first = filled.clone().next()?;
        let has_category = || filled.clone().any(|column| is_category(column) && is_listed(column));
        if is_summary(&keyword(first.cell(row))) && !has_category() {
            let has_id = self.identify.trial.is_some_and(|column| column.numeral(row).is_some());
            return (!has_id).then_some("statistics");
        }
        let is_unit = |column: &Column| {
            let cell = trim(column.cell(row)).trim_start_matches(['(', '[']);
            let has_number = cell
                .trim_start_matches(|c: char| !c.is_alphanumeric())
                .starts_with(char::is_numeric);
            let is_key = column.role == Role::Key && cell.contains(char::is_alphanumeric);
            (cell.starts_with("1/") || !has_number) && !is_key && ending(&keyword(cell)).is_none()
        };
        let is_units = is_first && !has_category() && filled.clone().all(is_unit);
        (is_units && filled.any(|column| column.is_numeric)).then_some("units")
    }

    /// `None` if the row has no result and no state.
    fn read(&mut self, row: &'a Row) -> Result<Option<Observation>> {
        let identity = self.identify.row(row);
        let trial =
            identity.as_ref().ok().and_then(|identity| self.trials.get(&identity.trial?).copied());
        let (mut told, mut excluded) = (Observation::default(), false);
        for column in self.table.columns.iter().filter(|column| !column.cell(row).is_empty()) {
            let read = self.read_cell(column, row, trial, &mut told, &mut excluded);
            read.map_err(|fault| Error::invalid(column.place(row.number), fault))?;
        }
        let mut results = told.values.keys().chain(told.stderr.keys());
        if told.state.is_none() && !results.any(|name| self.blueprint.declares(name)) {
            // A footnote is passed over, but not a row that was written with another separator.
            let is_numbered = |column: &Column| column.cell(row).starts_with(char::is_numeric);
            let is_unsplit = |column: &Column| column.cell(row).contains([',', ';', '\t']);
            if self.identify.trial.is_some_and(|column| is_numbered(column) && is_unsplit(column)) {
                identity?;
            }
            return Ok(None);
        }
        let identity = identity?;
        (told.trial, told.key) = (identity.trial, identity.key);
        match trial {
            Some(trial) => self.compare(row, trial, &mut told, excluded)?,
            None if identity.is_foreign || excluded => {
                told.parameters = self.parameters.restored(row, &mut self.warnings)?;
                let completed = told.state == Some(Ending::Completed)
                    && !told.values.is_empty()
                    && !told.values.keys().any(|name| self.blueprint.declares(name));
                told.restored = Some(Restored { excluded, completed });
            }
            None => told.parameters = self.parameters.all(row)?,
        }
        Ok(Some(told))
    }

    fn compare(
        &mut self,
        row: &'a Row,
        trial: &Trial,
        told: &mut Observation,
        excluded: bool,
    ) -> Result<()> {
        let (at, id) = (row.number, trial.id);
        told.parameters = self.parameters.changes(row, trial, &mut self.warnings)?;
        if !told.parameters.is_empty() {
            if self.by_settings.is_empty() {
                self.by_settings = self
                    .trials
                    .values()
                    .map(|trial| (json::text(&trial.parameters), trial.id))
                    .collect();
            }
            let mut run = trial.parameters.clone();
            run.extend(told.parameters.clone());
            if let Some(other) = self.by_settings.get(&json::text(&run)) {
                self.warnings.push(format!(
                    "row {at}: trial {id} is recorded with the parameters of trial {other}; was only a part of the sheet sorted?"
                ));
            }
        }
        // A result typed into an export, beside the state that the trial had then.
        let is_news =
            |name: &String| self.blueprint.declares(name) && !trial.values.contains_key(name);
        if (trial.state, told.state) == (State::Abandoned, Some(Ending::Abandoned))
            && told.values.keys().any(is_news)
        {
            told.state = None;
        }
        // A call that repeats a result never overwrites, since it may be a retry from before a correction.
        if trial.state.is_result()
            && !told.values.keys().any(is_news)
            && has_edited_notes(told, trial)
        {
            self.warnings.push(format!(
                "row {at}: trial {id} keeps its earlier notes; a PATCH of the trial changes them"
            ));
        }
        if excluded && !trial.excluded {
            self.warnings.push(format!(
                "row {at}: trial {id} is not excluded; only a PATCH of the trial does that"
            ));
        }
        Ok(())
    }

    fn read_cell(
        &mut self,
        column: &Column,
        row: &Row,
        trial: Option<&Trial>,
        told: &mut Observation,
        excluded: &mut bool,
    ) -> Result<(), String> {
        let cell = column.cell(row);
        match &column.role {
            Role::Metric(name) => match self.number(column, row, trial.and_then(|trial| trial.values.get(name))) {
                Ok(number) => told.values.extend(number.map(|number| (name.clone(), Reading(number)))),
                Err(fault) => {
                    let state = ending(&keyword(cell)).filter(|state| *state != Ending::Completed);
                    set_state(told, state.ok_or(fault)?)?;
                }
            },
            Role::Stderr(name) => {
                let number = self.number(column, row, trial.and_then(|trial| trial.stderr.get(name)))?;
                told.stderr.extend(number.filter(|number| !number.is_nan()).map(|number| (name.clone(), number)));
            }
            Role::State => match keyword(cell).as_str() {
                word if is_no_value(word) || matches!(word, "queued" | "expired" | "running" | "nan") => {}
                word => set_state(told, ending(word).ok_or_else(|| {
                    format!("{} is not a state; use completed, failed, abandoned, stopped or nothing", quoted(cell))
                })?)?,
            },
            Role::Excluded => {
                let flag = boolean(&keyword(cell)).or(["0", "1"].contains(&cell).then_some(cell == "1"));
                *excluded = flag.ok_or_else(|| format!("{} is neither true nor false", quoted(cell)))?;
            }
            Role::Reason => told.reason = Some(cell.to_owned()),
            Role::Worker => told.worker = Some(cell.to_owned()),
            Role::Note(name) => drop(told.metadata.insert(name.clone(), cell.into())),
            Role::Metadata if let Ok(Value::Object(more)) = serde_json::from_str(cell) => told.metadata.extend(more),
            Role::Metadata | Role::Unknown => drop(told.metadata.insert(column.title.clone(), cell.into())),
            _ => {}
        }
        Ok(())
    }

    /// A measured number. `held` is the one that the trial has, which a spreadsheet may have rounded.
    fn number(
        &mut self,
        column: &Column,
        row: &Row,
        held: Option<&f64>,
    ) -> Result<Option<f64>, String> {
        let cell = column.cell(row);
        if let Some(numeral) = column.numeral(row) {
            let figure = self.notation.settle(column.index, cell, numeral, None)?;
            let held = held.filter(|&&held| figure.has_digits(3) && figure.is_rounding_of(held));
            return Ok(Some(held.copied().unwrap_or(figure.value)));
        }
        let word = keyword(cell);
        let number = word.parse::<f64>().ok().filter(|_| !word.contains(char::is_numeric));
        let is_objective =
            matches!(&column.role, Role::Metric(name) if self.blueprint.is_objective(name));
        let meaning = match number {
            Some(_) if is_objective => {
                "fails the trial; leave the cell empty if it was not measured"
            }
            Some(_) => return Ok(number),
            None if is_no_value(&word) => "is read as no value",
            None if matches!(word.as_str(), "true" | "false") => {
                return Ok(Some(f64::from(word == "true")));
            }
            None => {
                return Err(format!(
                    "{} is not a number; put remarks in a column of their own",
                    quoted(cell)
                ));
            }
        };
        self.warnings.push(format!("{}: {} {meaning}", column.place(row.number), quoted(cell)));
        Ok(number)
    }
}

fn has_edited_notes(told: &Observation, trial: &Trial) -> bool {
    let differs = |(name, text): (&String, &Value)| {
        let was_told = trial.history.iter().any(|old| old.metadata.get(name) == Some(text));
        trial.metadata.get(name).is_some_and(|held| held != text) && !was_told
    };
    let reasons = told.reason.as_ref().zip(trial.reason.as_ref());
    told.metadata.iter().any(differs) || reasons.is_some_and(|(told, held)| told != held)
}

fn set_state(told: &mut Observation, state: Ending) -> Result<(), String> {
    match told.state.replace(state) {
        Some(other) if other != state => {
            Err(format!("the row also says {}", State::from(other).name()))
        }
        _ => Ok(()),
    }
}
