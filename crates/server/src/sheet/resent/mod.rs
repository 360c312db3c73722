//! Telling rows that were sent before from true replicates, where they have no id and no known key.
//!
//! The trials that one request added share their `created_at`. If a file holds all of them, and as many
//! known rows as that request's file had in all, it is that file, whole or grown. Any other row that
//! equals a result in the study may be either, and is the sender's to settle.

mod index;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use futures_util::{StreamExt, TryStreamExt};

use super::number::Figure;
use super::text::{counted, is_respelling};
use crate::api::{Observation, Repeats, Source, Time, Trial, TrialQuery, Values};
use crate::error::{Code, Error, Result};
use crate::limits;
use crate::service::{Batch, Current, offload};
use index::{Index, Twin};

/// The request that added a trial from elsewhere: its time, and the trial's `file_rows`.
type Upload = (Time, Option<u64>);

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
            offload(rows.len(), || Index::new(&study.blueprint, &batch.observations, &rows));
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
        let Found { sure, doubtful } =
            offload(rows.len(), || survey.pair(&mut index, repeats, rows.len()));
        if repeats.is_none() && !doubtful.is_empty() {
            return Err(refusal(batch, &doubtful, sure.is_empty()));
        }
        pairs.extend(sure.into_iter().chain(doubtful));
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

/// A row, by its position among the observations, and the trial that it equals.
type Pair = (usize, Trial);

struct Found {
    sure: Vec<Pair>,
    doubtful: Vec<Pair>,
}

/// The study's trials, as far as they bear on a file.
#[derive(Default)]
struct Survey {
    /// Those whose keys a spreadsheet has changed.
    rekeyed: Vec<Pair>,
    /// How many trials each request added, and those of them that equal some row.
    uploads: BTreeMap<Upload, (usize, Vec<Twin>)>,
    suggested: Vec<Twin>,
}

impl Survey {
    fn add(&mut self, trial: Trial, index: &mut Index) {
        if let Some(row) = index.claim_by_key(&trial) {
            return self.rekeyed.push((row, trial));
        }
        if trial.source != Source::Observed {
            return self.suggested.extend(index.twin(trial));
        }
        let (size, twins) = self.uploads.entry((trial.created_at, trial.file_rows)).or_default();
        *size += 1;
        twins.extend(index.twin(trial));
    }

    fn pair(self, index: &mut Index, repeats: Option<Repeats>, rows: usize) -> Found {
        let mut found = Found { sure: self.rekeyed, doubtful: Vec::new() };
        if repeats == Some(Repeats::Add) {
            return found;
        }
        // A row may equal trials of several files, and belongs to the largest that is there whole.
        let mut uploads: Vec<_> = self.uploads.into_iter().collect();
        uploads.sort_by_key(|((_, file_rows), (size, _))| Reverse((*file_rows, *size)));
        let (mut whole, mut loose) = (Vec::new(), Vec::new());
        for ((_, file_rows), (size, mut twins)) in uploads {
            twins.sort_by_key(|twin| Reverse(twin.trial.values.len()));
            let may_be_whole =
                twins.len() == size && file_rows.is_none_or(|had| had <= rows as u64);
            match may_be_whole.then(|| index.claim_all(&twins)).flatten() {
                Some(claimed) => whole.push((file_rows, claimed, twins)),
                None => loose.extend(twins),
            }
        }
        let recognised =
            found.sure.len() + whole.iter().map(|(_, claimed, _)| claimed.len()).sum::<usize>();
        for (file_rows, claimed, twins) in whole {
            let pairs: Vec<Pair> =
                claimed.into_iter().zip(twins.into_iter().map(|twin| twin.trial)).collect();
            let is_exact = |(row, trial): &Pair| {
                index.told(*row).values.iter().all(|(name, told)| {
                    trial
                        .values
                        .get(name)
                        .is_none_or(|held| (held - told.0).abs() <= 1e-6 * held.abs())
                })
            };
            // One result that came as JSON was no file, and one rounded number may be another.
            let is_covered = recognised as u64 >= file_rows.unwrap_or(2)
                && (recognised > 1 || pairs.iter().all(is_exact));
            let is_relabelled =
                pairs.iter().all(|(row, trial)| has_other_notes(index.told(*row), trial));
            if is_covered && !is_relabelled { &mut found.sure } else { &mut found.doubtful }
                .extend(pairs);
        }
        let mut strays = Vec::new();
        for twin in loose.into_iter().chain(self.suggested) {
            strays.extend(index.claim_stray(&twin).map(|row| (row, twin.trial)));
        }
        // Other notes mark another experiment, unless so many rows match that the notes were renumbered.
        if strays.len() < 2 || 2 * strays.len() <= rows {
            strays.retain(|(row, trial)| !has_other_notes(index.told(*row), trial));
        }
        found.doubtful.extend(strays);
        found.doubtful.sort_by_key(|(row, _)| *row);
        found
    }
}

fn has_other_notes(told: &Observation, trial: &Trial) -> bool {
    told.metadata.iter().any(|(name, new)| {
        let old = trial.metadata.get(name).and_then(|old| old.as_str());
        old.zip(new.as_str()).is_some_and(|(old, new)| !is_respelling(old, new))
    })
}

fn refusal(batch: &Batch, doubtful: &[Pair], is_all_in_doubt: bool) -> Error {
    let (row, trial) = &doubtful[0];
    let others = match doubtful.len() - 1 {
        0 => String::new(),
        count => format!(" (and {count} more equal others)"),
    };
    // `add` would also repeat the rows that were surely sent before.
    let replicates = if is_all_in_doubt { "add ?repeats=add, or give" } else { "give" };
    let message = format!(
        "this row equals trial {}{others}, but the file is not clearly an earlier one, whole or grown. \
         If such rows were sent before, add ?repeats=skip, after correcting any changed result with a \
         PATCH of its trial. If they are true replicates, {replicates} each its own `key`",
        trial.id
    );
    Error::at(Code::RepeatedRows, (batch.place)(*row), message)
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
