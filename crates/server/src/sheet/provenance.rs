//! Whether rows that give a trial's id and no ticket are about this study's trials at all.
//!
//! Another study's worksheet has ids too, and so has past data with a column named `Trial`. Their
//! recipes would pass for what was really run. So the recipes have to show where the file is from.

use std::collections::HashSet;

use serde_json::Value;

use super::columns::{Column, Role};
use super::field::{Change, Field};
use super::identity::FROM_ELSEWHERE;
use super::table::{Row, Table};
use super::text::quoted;
use crate::api::{Source, Trial};
use crate::engine::CompiledStudy;
use crate::error::{Code, Error, Result};

/// As a share of a parameter's range, how far a dispensed value may be from the plan.
const DISPENSING: f64 = 0.03;
// Evidence is the logarithm of how much likelier a cell is in the study's own sheet than in another.
/// One cell in five against one in twenty.
const NEAR: f64 = 1.3;
/// One cell in twenty against nearly all.
const FAR: f64 = -3.0;
/// Twelve to one.
const ENOUGH: f64 = 2.5;

/// A row with the id of one of the study's trials.
pub struct Claim<'a> {
    pub row: &'a Row,
    pub trial: &'a Trial,
    /// It has the trial's ticket.
    pub is_proven: bool,
    pub has_result: bool,
}

#[derive(Default)]
struct Comparison<'a> {
    evidence: f64,
    /// The first cell that is far from the plan, in a row with no ticket.
    departure: Option<(&'a Claim<'a>, &'a Column)>,
    /// A whole row or most of a column is far from the plan, which no agreement elsewhere makes up for.
    is_alien: bool,
}

pub fn check<'a>(
    compiled: &CompiledStudy,
    table: &Table,
    fields: &mut [Field<'a>],
    claims: &[Claim<'a>],
) -> Result<()> {
    if !claims.iter().any(|claim| claim.has_result && !claim.is_proven) {
        return Ok(());
    }
    let Comparison { evidence, departure, is_alien } = compare(fields, claims);
    let cure = "if these are its trials, add the `ticket` column of a new worksheet or export";
    if let Some((Claim { row, trial, .. }, column)) =
        departure.filter(|_| is_alien || evidence < ENOUGH)
    {
        let (cell, id) = (quoted(column.cell(row)), trial.id);
        let message = format!(
            "{cell} is not what trial {id} has, and too little else matches to show that the file is \
             this study's; {cure}; {FROM_ELSEWHERE}"
        );
        return Err(Error::at(Code::WrongTrial, column.place(row.number), message));
    }
    match other_recipe(compiled, table, claims).filter(|_| evidence < ENOUGH) {
        Some(column) => {
            let message = format!(
                "this looks like a parameter of another study; {cure}, or put `metadata.` before the \
                 title {}",
                quoted(&column.title)
            );
            Err(Error::at(Code::WrongTrial, column.place(claims[0].row.number), message))
        }
        None => Ok(()),
    }
}

fn compare<'a, 'c>(fields: &mut [Field<'a>], claims: &'c [Claim<'a>]) -> Comparison<'c> {
    let mut found = Comparison::default();
    // By row: the cells that could be compared, and those that are far off.
    let mut by_row = vec![(0, 0); claims.len()];
    for field in fields {
        // A value that was fixed for a whole batch agrees only once.
        let (mut agreed, mut compared, mut far) = (HashSet::new(), 0, 0);
        for (claim, in_row) in claims.iter().zip(&mut by_row) {
            let Some(planned) = claim.trial.parameters.get(&field.spec.name) else { continue };
            // Every study starts at the centre.
            let is_centre =
                (claim.trial.id, claim.trial.source) == (1, Source::Initial) && claims.len() > 1;
            let is_near = |field: &Field, run: &Value| {
                planned
                    .as_f64()
                    .zip(run.as_f64())
                    .is_some_and(|(a, b)| field.gap(a, b) <= DISPENSING)
            };
            match field.change(claim.row, claim.trial) {
                Ok(Change::Emptied) => continue,
                Ok(Change::To(run)) if is_near(field, &run) => found.evidence += NEAR,
                Ok(Change::To(_)) | Err(_) if claim.is_proven => {}
                Ok(Change::To(_)) | Err(_) => {
                    found.evidence += FAR;
                    (far, in_row.1) = (far + 1, in_row.1 + 1);
                    found.departure.get_or_insert((claim, field.column));
                }
                Ok(_) if is_centre || !agreed.insert(planned) => {}
                Ok(_) => found.evidence -= field.chance(planned).ln(),
            }
            compared += 1;
            in_row.0 += 1;
        }
        found.is_alien |= far >= 2 && 2 * far > compared;
    }
    found.is_alien |= by_row.iter().any(|&(compared, far)| far >= 2 && far == compared);
    found
}

/// An unknown column that stands where the study's own parameters are lacking. A single column of
/// text, such as the operator's name, is a note unless the file is laid out as a worksheet.
fn other_recipe<'t>(
    compiled: &CompiledStudy,
    table: &'t Table,
    claims: &[Claim],
) -> Option<&'t Column> {
    let count = |is_kind: fn(&Role) -> bool| {
        table.columns.iter().filter(|column| is_kind(&column.role)).count()
    };
    if count(|role| matches!(role, Role::Parameter(_))) == compiled.definition.parameters.len() {
        return None;
    }
    let after_id = table.columns.iter().skip_while(|column| column.role != Role::Trial);
    let is_stranger = |column: &&Column| {
        let is_retired =
            claims.iter().any(|claim| claim.trial.parameters.contains_key(&column.title));
        let is_filled = claims.iter().any(|claim| !column.cell(claim.row).is_empty());
        column.role == Role::Unknown && is_filled && !is_retired
    };
    let before_results =
        after_id.take_while(|column| !matches!(column.role, Role::Metric(_) | Role::State));
    let mut strangers = before_results.filter(is_stranger);
    let first = strangers.next()?;
    let is_worksheet = count(|role| matches!(role, Role::State | Role::Reason)) == 2;
    let is_numeric = claims.iter().any(|claim| first.numeral(claim.row).is_some());
    (is_worksheet || is_numeric || strangers.next().is_some()).then_some(first)
}
