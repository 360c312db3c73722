//! Turning the rows of a sheet into observations.

use std::collections::{HashMap, HashSet};

use asktell_core::Settings;
use serde_json::Value;

use super::columns::{Column, Role};
use super::identity::Identifier;
use super::notation::Notation;
use super::number::FEWEST_DIGITS;
use super::parameters::ParameterReader;
use super::provenance::{self, Claim};
use super::statistics::{self, Verdict};
use super::table::{Row, Table};
use super::text::{boolean, counted, ending, is_no_value, keyword, quoted, trim};
use crate::api::ticket::is_ticket;
use crate::api::{Ending, Observation, Reading, Restored, State, Trial};
use crate::commands::Batch;
use crate::engine::CompiledStudy;
use crate::error::{Code, Error, Result};
use crate::{json, limits};

/// The faults that one refusal lists, so that a file need not be sent once for each.
const FAULTS: usize = 20;

/// Names the column in an error whose path, such as `row 7.values.yield`, names a field.
pub fn with_column(error: Error, columns: &[Column], compiled: &CompiledStudy) -> Error {
    let locate = || {
        let [fault] = error.errors.as_slice() else { return None };
        let (row, field) = fault.path.strip_prefix("row ")?.split_once('.')?;
        let role = || {
            Some(match field.split_once('.') {
                Some(("values", name)) => Role::Metric(name.to_owned()),
                Some(("stderr", name)) => Role::Stderr(name.to_owned()),
                Some(("parameters", name)) => {
                    Role::Parameter(compiled.problem.space().find(name).ok()?)
                }
                _ if field == "state" => Role::State,
                _ if field == "key" => Role::Key,
                _ if field == "excluded" => Role::Excluded,
                _ => Role::Parameter(compiled.problem.space().find(field).ok()?),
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
    compiled: &'a CompiledStudy,
    table: &'a Table,
    identify: Identifier<'a>,
    notation: &'a Notation<'a>,
    parameters: ParameterReader<'a>,
    trials: &'a [Trial],
    claims: Vec<Claim<'a>>,
    /// The ids of `trials` by their parameters, once a row has departed from its own.
    by_settings: HashMap<String, u64>,
    /// The trials whose rows have the parameters of another.
    borrowers: HashSet<u64>,
    warnings: Vec<String>,
}

impl<'a> RowReader<'a> {
    pub fn new(
        compiled: &'a CompiledStudy,
        table: &'a Table,
        identify: Identifier<'a>,
        notation: &'a Notation<'a>,
        trials: &'a [Trial],
    ) -> Self {
        Self {
            compiled,
            table,
            identify,
            notation,
            parameters: ParameterReader::new(compiled, table, notation),
            trials,
            claims: Vec::new(),
            by_settings: HashMap::new(),
            borrowers: HashSet::new(),
            warnings: table.warnings.clone(),
        }
    }

    pub fn read_all(mut self) -> Result<Batch> {
        let (mut observations, mut numbers, mut faults) = (Vec::new(), Vec::new(), Vec::new());
        let (mut skipped, mut unlisted) = (0, 0);
        let statistics = statistics::find(self.compiled, self.table, self.notation);
        for (index, row) in self.table.rows.iter().enumerate() {
            let at = row.number;
            let read = match statistics.get(&index) {
                Some(Verdict::Skip) => {
                    self.warnings.push(format!("row {at}: skipped as a row of statistics"));
                    continue;
                }
                Some(Verdict::Doubt(reason)) => Err(Error::invalid(
                    format!("row {at}"),
                    format!(
                        "this may be a row of statistics, since {reason}; remove it, or if it is an \
                         experiment, write `completed` in a column `state`"
                    ),
                )),
                None if index == 0 && self.is_units(row) => {
                    self.warnings.push(format!("row {at}: skipped as a row of units"));
                    continue;
                }
                None => self.read(row),
            };
            match read {
                Ok(Some(observation)) => {
                    observations.push(observation);
                    numbers.push(row.number);
                }
                Ok(None) => skipped += 1,
                Err(fault) => faults.push(with_column(fault, &self.table.columns, self.compiled)),
            }
            if faults.len() == FAULTS {
                break;
            }
            unlisted += self.warnings.len().saturating_sub(limits::WARNINGS);
            self.warnings.truncate(limits::WARNINGS);
        }
        provenance::check(self.compiled, self.table, &mut self.parameters.fields, &self.claims)?;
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

    fn is_units(&self, row: &Row) -> bool {
        let mut filled = self.table.columns.iter().filter(|column| !column.cell(row).is_empty());
        let is_category =
            |column: &Column| matches!(column.role, Role::Parameter(_)) && !column.is_numeric;
        let is_listed = |column: &Column| match column.role {
            Role::Parameter(at) => {
                self.compiled.problem.space().read_cell(at, column.cell(row), None).is_ok()
            }
            _ => false,
        };
        let has_category = filled.clone().any(|column| is_category(column) && is_listed(column));
        let is_unit = |column: &Column| {
            let cell = trim(column.cell(row)).trim_start_matches(['(', '[']);
            let has_number = cell
                .trim_start_matches(|c: char| !c.is_alphanumeric())
                .starts_with(char::is_numeric);
            let is_key = column.role == Role::Key && cell.contains(char::is_alphanumeric);
            (cell.starts_with("1/") || !has_number) && !is_key && ending(&keyword(cell)).is_none()
        };
        !has_category && filled.clone().all(is_unit) && filled.any(|column| column.is_numeric)
    }

    /// `None` if the row has no result and no state.
    fn read(&mut self, row: &'a Row) -> Result<Option<Observation>> {
        let identity = self.identify.row(row);
        let trial = identity.as_ref().ok().and_then(|identity| identity.trial);
        let is_proven = identity.as_ref().is_ok_and(|identity| identity.is_proven);
        let (mut told, mut excluded) = (Observation::default(), false);
        for column in self.table.columns.iter().filter(|column| !column.cell(row).is_empty()) {
            let read = self.read_cell(column, row, trial, &mut told, &mut excluded);
            read.map_err(|fault| Error::invalid(column.place(row.number), fault))?;
        }
        let mut results = told.values.keys().chain(told.stderr.keys());
        if told.state.is_none() && !results.any(|name| self.compiled.declares(name)) {
            // A footnote is passed over, but not a row that was written with another separator.
            let is_numbered = |column: &Column| column.cell(row).starts_with(char::is_numeric);
            let is_unsplit = |column: &Column| column.cell(row).contains([',', ';', '\t']);
            if self.identify.trial.is_some_and(|column| is_numbered(column) && is_unsplit(column)) {
                identity?;
            }
            self.claims.extend(trial.map(|trial| Claim {
                row,
                trial,
                is_proven,
                has_result: false,
            }));
            return Ok(None);
        }
        let identity = identity?;
        (told.trial, told.key) = (trial.map(|trial| trial.id), identity.key);
        match trial {
            Some(trial) => {
                self.compare(row, trial, &mut told, excluded)?;
                self.claims.push(Claim { row, trial, is_proven, has_result: true });
                // A recipe that passes the check of provenance is as good as a ticket.
                let has_recipe =
                    self.parameters.fields.iter().any(|field| !field.column.cell(row).is_empty());
                told.ticket = (is_proven || has_recipe).then(|| trial.ticket.clone());
            }
            None if identity.is_foreign || excluded => {
                told.parameters = self.parameters.restored(row, &mut self.warnings)?;
                let completed = told.state == Some(Ending::Completed)
                    && !told.values.is_empty()
                    && !told.values.keys().any(|name| self.compiled.declares(name));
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
            self.check_not_shuffled(at, trial, &told.parameters)?;
        }
        // A result typed into an export, beside the state that the trial had then.
        let is_news =
            |name: &String| self.compiled.declares(name) && !trial.values.contains_key(name);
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
        told.restored = excluded.then_some(Restored { excluded, completed: false });
        Ok(())
    }

    /// One trial may have been run with another's recipe. If that one has another's too, only
    /// some columns were sorted, and nothing shows whether the results moved with them.
    fn check_not_shuffled(&mut self, at: usize, trial: &Trial, changes: &Settings) -> Result<()> {
        if self.by_settings.is_empty() {
            let spelt = |trial: &Trial| (json::text(&trial.parameters), trial.id);
            self.by_settings = self.trials.iter().map(spelt).collect();
        }
        let mut run = trial.parameters.clone();
        run.extend(changes.clone());
        run.retain(|_, value| !value.is_null());
        let Some(&other) = self.by_settings.get(&json::text(&run)) else { return Ok(()) };
        let fact = format!("trial {} has the parameters of trial {other}", trial.id);
        self.borrowers.insert(trial.id);
        if self.borrowers.contains(&other) {
            let message = format!(
                "{fact}, which has another's too, as if only a part of the sheet was sorted; put \
                 each result in the row that was printed with its parameters"
            );
            return Err(Error::at(Code::WrongTrial, format!("row {at}"), message));
        }
        self.warnings.push(format!("row {at}: {fact}"));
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
            Role::Ticket if is_ticket(cell) => {}
            Role::Metadata | Role::Ticket | Role::Unknown => drop(told.metadata.insert(column.title.clone(), cell.into())),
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
            if let Some(&held) =
                held.filter(|&&held| numeral.readings().any(|figure| figure.value == held))
            {
                return Ok(Some(held));
            }
            let figure = self.notation.settle(column.index, cell, numeral, None)?;
            let held = held
                .filter(|&&held| figure.digits() >= FEWEST_DIGITS && figure.is_rounding_of(held));
            return Ok(Some(held.copied().unwrap_or(figure.value)));
        }
        let word = keyword(cell);
        let number = word.parse::<f64>().ok().filter(|_| !word.contains(char::is_numeric));
        let is_objective =
            matches!(&column.role, Role::Metric(name) if self.compiled.is_objective(name));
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
