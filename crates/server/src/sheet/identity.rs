//! Which trial a row is about.

use std::collections::HashMap;

use super::columns::{Column, Role};
use super::table::{Row, Table};
use super::text::{is_respelling, quoted};
use crate::api::Trial;
use crate::api::ticket::is_ticket;
use crate::error::{Code, Error, Result};
use crate::queries::Current;

pub const FROM_ELSEWHERE: &str =
    "to add it as a result from elsewhere, leave the `trial` cell empty or rename the column";

pub struct Identity<'a> {
    pub trial: Option<&'a Trial>,
    pub key: Option<String>,
    /// The row has its trial's ticket.
    pub is_proven: bool,
    /// The row is from another study's export.
    pub is_foreign: bool,
}

pub struct Identifier<'a> {
    pub trial: Option<&'a Column>,
    ticket: Option<&'a Column>,
    key: Option<&'a Column>,
    origin: Option<&'a Column>,
    own_origin: String,
    last_id: u64,
    /// Those that the rows [may be about](Self::candidates).
    trials: HashMap<u64, &'a Trial>,
}

fn text<'r>(column: Option<&Column>, row: &'r Row) -> Option<&'r str> {
    Some(column?.cell(row)).filter(|cell| !cell.is_empty())
}

impl<'a> Identifier<'a> {
    pub fn new(study: &Current, table: &'a Table, trials: &'a [Trial]) -> Self {
        Self {
            trial: table.column(&Role::Trial),
            ticket: table.column(&Role::Ticket),
            key: table.column(&Role::Key),
            origin: table.column(&Role::Origin),
            own_origin: super::origin(study),
            last_id: study.study_row.tally.last_id,
            trials: trials.iter().map(|trial| (trial.id, trial)).collect(),
        }
    }

    /// The ids of the study's trials that a row may be about.
    pub fn candidates(&self, row: &Row) -> impl Iterator<Item = u64> {
        self.ids(row).into_iter().chain(self.home(row)).filter(|id| *id <= self.last_id)
    }

    /// An id has no fraction, so `1,234` separates thousands. Only `1.000` has two readings.
    fn ids(&self, row: &Row) -> Vec<u64> {
        let numeral = self.trial.and_then(|column| column.numeral(row));
        let readings = numeral.filter(|numeral| !numeral.percent).into_iter();
        let readings = readings.flat_map(|numeral| numeral.readings()).map(|figure| figure.value);
        readings.filter(|id| id.fract() == 0.0 && *id >= 1.0).map(|id| id as u64).collect()
    }

    /// The id that a row had here, before it was exported to another study.
    fn home(&self, row: &Row) -> Option<u64> {
        text(self.key, row)?.strip_prefix(&self.own_origin)?.strip_prefix('/')?.parse().ok()
    }

    pub fn row(&self, row: &Row) -> Result<Identity<'a>> {
        let key = text(self.key, row).map(str::to_owned);
        let elsewhere = Identity { trial: None, key, is_proven: false, is_foreign: false };
        let (Some(column), Some(cell)) = (self.trial, text(self.trial, row)) else {
            return Ok(elsewhere);
        };
        let refuse = |code, fault: String| {
            Error::at(code, column.place(row.number), format!("{fault}; {FROM_ELSEWHERE}"))
        };
        let here = |trial: &'a Trial, is_proven| {
            let is_own =
                |key: &String| trial.key.as_ref().is_some_and(|own| is_respelling(own, key));
            let key = elsewhere.key.clone().filter(|key| !is_own(key));
            Identity { trial: Some(trial), key, is_proven, is_foreign: false }
        };
        let (ids, ticket, origin) = (self.ids(row), text(self.ticket, row), text(self.origin, row));
        // A study that was moved as a whole has a new origin and the same tickets.
        let mut named = ids.iter().filter_map(|id| self.trials.get(id).copied());
        if let Some(trial) = ticket.and_then(|ticket| named.find(|trial| trial.has_ticket(ticket)))
        {
            return Ok(here(trial, true));
        }
        let id = match ids[..] {
            [id] => id,
            [id, thousands] if thousands > self.last_id && origin.is_none() => id,
            _ => {
                return Err(refuse(
                    Code::Invalid,
                    format!("{} is not clearly a trial's id", quoted(cell)),
                ));
            }
        };
        if let Some(origin) = origin.filter(|origin| !origin.eq_ignore_ascii_case(&self.own_origin))
        {
            // The key keeps a second import from adding it again, here or back where it came from.
            return Ok(match self.home(row).and_then(|id| self.trials.get(&id)) {
                Some(trial) => Identity { key: None, ..here(trial, false) },
                None => {
                    let key = elsewhere.key.or_else(|| Some(format!("{origin}/{id}")));
                    Identity { key, is_foreign: true, ..elsewhere }
                }
            });
        }
        match (self.trials.get(&id), ticket) {
            (_, Some(ticket)) if !is_ticket(ticket) => {
                let place = self.ticket.unwrap_or(column).place(row.number);
                let cure = "if the column is your own, put `metadata.` before its title";
                let message = format!("{} is not the ticket of trial {id}; {cure}", quoted(ticket));
                Err(Error::at(Code::WrongTrial, place, message))
            }
            (_, Some(_)) => Err(refuse(
                Code::WrongTrial,
                format!(
                    "this study has no trial {id} with this row's ticket: the sheet is from another \
                     study, from before a delete or a restore, or only partly sorted"
                ),
            )),
            (None, None) => Err(refuse(Code::Invalid, format!("this study has no trial {id}"))),
            (Some(trial), None) => Ok(here(trial, false)),
        }
    }
}
