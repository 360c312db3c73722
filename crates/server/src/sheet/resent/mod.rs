//! Telling rows that were sent before from true replicates, where they have no id and no known key.
//!
//! An earlier file that comes again, whole or grown, is recognised. Any other row that equals a result
//! in the study may be either, and is the sender's to settle.

mod index;
mod survey;

use std::collections::{HashMap, HashSet};

use futures_util::{StreamExt, TryStreamExt};

use super::number::Figure;
use super::text::{counted, is_respelling};
use crate::api::{Observation, Repeats, Trial, TrialQuery, Values};
use crate::commands::Batch;
use crate::error::{Code, Error, Result};
use crate::limits;
use crate::offload::offload;
use crate::queries::Current;
use index::Index;
use survey::{Found, Pair, Survey};

/// Turns each row that the study already holds into an observation of its trial.
pub async fn recognise(study: &Current, batch: &mut Batch, repeats: Option<Repeats>) -> Result<()> {
    let keys: Vec<_> = batch
        .observations
        .iter()
        .filter_map(|told| told.key.as_deref().filter(|_| told.trial.is_none()))
        .collect();
    let known: HashSet<_> = study.known_keys(&keys).await?.into_iter().collect();
    let mut seen = HashSet::new();
    let is_unplaced = |told: &Observation, seen: &mut HashSet<_>| {
        told.trial.is_none()
            && told.key.as_ref().is_none_or(|key| !known.contains(key) && seen.insert(key.clone()))
    };
    let rows: Vec<_> = (0..batch.observations.len())
        .filter(|&at| is_unplaced(&batch.observations[at], &mut seen))
        .collect();
    let keyless = rows.iter().filter(|&&at| batch.observations[at].key.is_none()).count() as u64;
    let may_repeat = repeats != Some(Repeats::Add) || keyless < rows.len() as u64;

    let mut pairs = Vec::new();
    if !rows.is_empty() && may_repeat {
        let named: HashSet<_> = batch.observations.iter().filter_map(|told| told.trial).collect();
        let mut index =
            offload(rows.len(), || Index::new(&study.compiled, &batch.observations, &rows));
        let mut survey = Survey::default();
        let filter = TrialQuery { limit: Some(limits::PAGE), ..TrialQuery::default() };
        let mut pages = study.clone().pages(filter).boxed();
        while let Some(mut trials) = pages.try_next().await? {
            trials.retain(|trial| {
                !named.contains(&trial.id)
                    && trial.key.as_ref().is_none_or(|key| !known.contains(key))
            });
            offload(trials.len(), || {
                trials.into_iter().for_each(|trial| survey.add(trial, &mut index))
            });
        }
        let found = match repeats {
            Some(Repeats::Add) => Found { sure: survey.rekeyed, ..Found::default() },
            _ => offload(rows.len(), || survey.pair(&mut index, &rows)),
        };
        if repeats.is_none() {
            check_settled(batch, &found)?;
        }
        pairs.extend(found.sure.into_iter().chain(found.doubtful));
    }
    offload(batch.observations.len(), || settle(batch, &pairs, keyless));
    let before = pairs.len() + known.len();
    if before > 0 {
        let (old, new) = (counted(before, "row"), rows.len() - pairs.len());
        batch
            .warnings
            .insert(0, format!("the study already had {old}, not added again; {new} new"));
    }
    Ok(())
}

fn has_other_notes(told: &Observation, trial: &Trial) -> bool {
    told.metadata.iter().any(|(name, new)| {
        let old = trial.metadata.get(name).and_then(|old| old.as_str());
        old.zip(new.as_str()).is_some_and(|(old, new)| !is_respelling(old, new))
    })
}

fn check_settled(batch: &Batch, Found { sure, doubtful, altered }: &Found) -> Result<()> {
    let refuse =
        |row: usize, message| Err(Error::at(Code::RepeatedRows, (batch.place)(row), message));
    if let Some((row, id)) = altered {
        let message = format!(
            "an earlier form of this file gave trial {id} these parameters and another result. To \
             correct it, PATCH the trial first. To add this row beside it, add ?repeats=skip"
        );
        return refuse(*row, message);
    }
    let Some((row, trial)) = doubtful.first() else { return Ok(()) };
    let others = match doubtful.len() - 1 {
        0 => String::new(),
        count => format!(" (and {count} more equal others)"),
    };
    // `add` would also repeat the rows that were surely sent before.
    let replicates = if sure.is_empty() { "add ?repeats=add, or give" } else { "give" };
    let message = format!(
        "this row equals trial {}{others}, but the file is not clearly an earlier one, whole or grown. \
         If such rows were sent before, add ?repeats=skip, after correcting any changed result with a \
         PATCH of its trial. If they are true replicates, {replicates} each its own `key`",
        trial.id
    );
    refuse(*row, message)
}

fn settle(batch: &mut Batch, pairs: &[Pair], keyless: u64) {
    let by_row: HashMap<_, _> = pairs.iter().map(|(row, trial)| (*row, trial)).collect();
    let by_key: HashMap<_, _> = pairs
        .iter()
        .filter_map(|(row, trial)| Some((batch.observations[*row].key.clone()?, trial)))
        .collect();
    for (row, told) in
        batch.observations.iter_mut().enumerate().filter(|(_, told)| told.trial.is_none())
    {
        let Some(trial) = by_row.get(&row).or_else(|| by_key.get(told.key.as_ref()?)) else {
            told.file_rows = told.key.is_none().then_some(keyless);
            continue;
        };
        (told.trial, told.ticket, told.key) = (Some(trial.id), Some(trial.ticket.clone()), None);
        told.parameters.clear();
        let values =
            || [&trial.values].into_iter().chain(trial.history.iter().map(|old| &old.values));
        told.values.iter_mut().for_each(|(name, told)| unround(&mut told.0, name, values()));
        told.stderr
            .iter_mut()
            .for_each(|(name, told)| unround(told, name, [&trial.stderr].into_iter()));
    }
}

/// Gives a number back the digits that a spreadsheet took.
fn unround<'a>(number: &mut f64, name: &str, held: impl Iterator<Item = &'a Values>) {
    let figure = Figure::coarsest(*number);
    *number = held
        .filter_map(|values| values.get(name).copied())
        .find(|&exact| figure.is_rounding_of(exact))
        .unwrap_or(*number);
}
