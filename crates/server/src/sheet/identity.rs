//! Which trial a row is about.

use super::columns::{Column, Role};
use super::table::{Row, Table};
use super::text::quoted;
use crate::error::{Error, Result};
use crate::service::Current;

pub struct Identity {
    pub trial: Option<u64>,
    pub key: Option<String>,
    /// The row is from another study's export.
    pub is_foreign: bool,
}

pub struct Identifier<'a> {
    pub trial: Option<&'a Column>,
    key: Option<&'a Column>,
    origin: Option<&'a Column>,
    own_origin: String,
    last_id: u64,
}

impl<'a> Identifier<'a> {
    pub fn new(study: &Current, table: &'a Table) -> Self {
        let find = |role| table.columns.iter().find(|column| column.role == role);
        Self {
            trial: find(Role::Trial),
            key: find(Role::Key),
            origin: find(Role::Origin),
            own_origin: super::origin(study),
            last_id: study.head.tally.last_id,
        }
    }

    pub fn row(&self, row: &Row) -> Result<Identity> {
        let text =
            |column: Option<&Column>| Some(column?.cell(row)).filter(|cell| !cell.is_empty());
        let key = text(self.key).map(str::to_owned);
        let (Some(column), Some(cell)) = (self.trial, text(self.trial)) else {
            return Ok(Identity { trial: None, key, is_foreign: false });
        };
        let refuse = |fault: String| {
            let cure = "for a result from elsewhere, leave the cell empty or rename the column";
            Error::invalid(column.place(row.number), format!("{fault}; {cure}"))
        };
        // An id has no fraction, so `1,234` separates thousands. Only `1.000` has two readings.
        let readings = column.numeral(row).filter(|numeral| !numeral.percent).into_iter();
        let readings = readings.flat_map(|numeral| numeral.readings()).map(|figure| figure.value);
        let ids: Vec<_> =
            readings.filter(|id| id.fract() == 0.0 && *id >= 1.0).map(|id| id as u64).collect();
        let id = match ids[..] {
            [id] => id,
            [id, thousands] if thousands > self.last_id && text(self.origin).is_none() => id,
            _ => return Err(refuse(format!("{} is not clearly a trial's id", quoted(cell)))),
        };
        if let Some(origin) =
            text(self.origin).filter(|origin| !origin.eq_ignore_ascii_case(&self.own_origin))
        {
            // The key keeps a second import from adding it again, here or back where it came from.
            let key = key.unwrap_or_else(|| format!("{origin}/{id}"));
            let home = key
                .strip_prefix(&self.own_origin)
                .and_then(|id| id.strip_prefix('/')?.parse().ok());
            return Ok(match home.filter(|id| (1..=self.last_id).contains(id)) {
                Some(id) => Identity { trial: Some(id), key: None, is_foreign: false },
                None => Identity { trial: None, key: Some(key), is_foreign: true },
            });
        }
        if id > self.last_id {
            return Err(refuse(format!("this study has no trial {id}")));
        }
        Ok(Identity { trial: Some(id), key, is_foreign: false })
    }
}
