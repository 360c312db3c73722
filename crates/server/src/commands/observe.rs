//! Telling results. An observation adds to a trial and never overwrites what it already holds.

use std::sync::Arc;

use super::content::{check_content, merged_parameters, set_parameters};
use super::measured::Measured;
use crate::api::{Observation, Recorded, Source, State, Superseded, Time, Trial, Values};
use crate::engine::{Change, CompiledStudy, Draft, IdempotencyKey, Needs, Refusal, Reply};
use crate::error::{Code, Error, Result};
use crate::queries::Current;
use crate::service::Worker;
use crate::store::StudyRow;
use crate::{json, limits};

/// Observations to store all or nothing.
pub struct Batch {
    pub observations: Vec<Observation>,
    /// Names an observation in errors and warnings, by its position.
    pub place: Box<dyn Fn(usize) -> String + Send + Sync>,
    /// From reading the request. They open the reply's warnings.
    pub warnings: Vec<String>,
    /// The study as a file was read against it. If that no longer holds, the batch is refused with
    /// [`Code::VersionMismatch`], and the file must be read again.
    pub premise: Option<StudyRow>,
}

impl Batch {
    pub fn one(observation: Observation) -> Self {
        Self { place: Box::new(|_| String::new()), ..Self::many(vec![observation]) }
    }

    pub fn many(observations: Vec<Observation>) -> Self {
        let place = Box::new(|index| format!("observations[{index}]"));
        Self { observations, place, warnings: Vec::new(), premise: None }
    }

    /// Counts a file that adds rows with nothing to know them by but their content.
    fn check_premise(&self, study_row: &mut StudyRow) -> Result<()> {
        let Some(premise) = &self.premise else { return Ok(()) };
        let adds_rows = self.observations.iter().any(|told| told.file_rows.is_some());
        if (premise.id, premise.version) != (study_row.id, study_row.version)
            || (adds_rows && premise.tally.files != study_row.tally.files)
        {
            return Err(Error::new(
                Code::VersionMismatch,
                "the study changed while the file was read",
            ));
        }
        study_row.tally.files += u64::from(adds_rows);
        Ok(())
    }
}

impl Worker {
    /// The reply that an idempotency key already has.
    pub async fn replay(&self, study: &Current, key: &IdempotencyKey) -> Result<Option<Reply>> {
        let first = self.store().read().await?.reply(study.study_row.id, &key.slot).await?;
        first.map(|first| key.replay(&first)).transpose()
    }

    /// Stores observations durably. The reply is a [`Recorded`].
    pub async fn observe(&self, batch: Batch, key: Option<IdempotencyKey>) -> Result<Reply> {
        limits::at_most("observations", batch.observations.len(), limits::ROWS, "rows")?;
        for (index, told) in batch.observations.iter().enumerate() {
            limits::label("key", told.key.as_deref())
                .and_then(|()| limits::label("worker", told.worker.as_deref()))
                .map_err(|error| error.under(&(batch.place)(index)))?;
        }
        let handle = self.handle();
        handle.prepare_projections(&batch.observations).await?;
        handle.change(batch, key).await
    }
}

impl Change for Batch {
    fn needs<'a>(&'a self, needs: &mut Needs<'a>) {
        for told in &self.observations {
            needs.trials.extend(told.trial);
            needs.keys.extend(told.key.as_deref().filter(|_| told.trial.is_none()));
        }
    }

    fn rows(&self) -> usize {
        self.observations.len()
    }

    fn apply(&self, draft: &mut Draft) -> Result<Reply, Refusal> {
        self.check_premise(&mut draft.commit.study_row)?;
        let last_id = draft.commit.study_row.tally.last_id;
        let mut reply = Recorded { trials: Vec::new(), added: 0, warnings: self.warnings.clone() };
        let (mut notes, mut unlisted) = (Vec::new(), 0);
        for (index, told) in self.observations.iter().enumerate() {
            let trial = observe(draft, told, &mut notes);
            reply.trials.push(trial.map_err(|error| error.under(&(self.place)(index)))?);
            for note in notes.drain(..) {
                if reply.warnings.len() >= limits::WARNINGS {
                    unlisted += 1;
                    continue;
                }
                let place = (self.place)(index);
                reply.warnings.push(if place.is_empty() {
                    note
                } else {
                    format!("{place}: {note}")
                });
            }
        }
        if unlisted > 0 {
            reply.warnings.push(format!("and {unlisted} more warnings"));
        }
        reply.added = draft.commit.study_row.tally.last_id - last_id;
        Ok(Reply::new(200, &reply))
    }
}

fn observe(draft: &mut Draft, told: &Observation, notes: &mut Vec<String>) -> Result<Arc<Trial>> {
    let (compiled, now) = (draft.compiled, draft.now);
    let existing = match told.trial {
        Some(id) => Some(draft.claimed_trial(id, told.ticket.as_deref())?),
        None if told.ticket.is_some() => {
            return Err(Error::invalid(
                "ticket",
                "goes with a `trial`; a result from elsewhere has none",
            ));
        }
        None => draft.trial_with_key(told.key.as_deref()),
    };
    let measured = Measured::new(compiled, told.value, &told.values, notes)?;
    measured.check_spelling(|name| {
        told.restored.is_some() || existing.is_some_and(|trial| trial.values.contains_key(name))
    })?;
    let mut trial = match existing {
        Some(trial) if told.key.is_some() && told.key != trial.key => {
            return Err(Error::invalid("key", format!("is not the key of trial {}", trial.id)));
        }
        Some(trial) => with_actual_parameters(Trial::clone(trial), compiled, told, notes)?,
        None => from_elsewhere(draft, told, notes)?,
    };
    let had_result = trial.state.is_result();
    if told.restored.is_some_and(|restored| restored.excluded) {
        exclude(&mut trial)?;
    }
    let is_news = |name: &String| compiled.declares(name) && !trial.values.contains_key(name);
    let is_repeat = had_result && !measured.finite.keys().any(is_news);

    let ending = match told.state.map(State::from) {
        None | Some(State::Completed) if measured.failure.is_some() => Some(State::Failed),
        None if !is_repeat && measured.has_declared(compiled) => Some(State::Completed),
        stated => stated,
    };
    // Without an ending, it may add details to a trial that exists, and values to one with a result.
    let has_values = told.value.is_some() || !told.values.is_empty();
    let has_details =
        !(told.parameters.is_empty() && told.metadata.is_empty() && told.stderr.is_empty());
    let adds_something = existing.is_some() && if has_values { had_result } else { has_details };
    let has_ended = match ending {
        Some(ending) => end(&mut trial, ending, &measured, now)?,
        None if adds_something => false,
        None => return Err(measured.lacks_declared(compiled)),
    };

    let values = additions(&trial, "values", &measured.finite, &trial.values, |old| &old.values)?;
    let stderr = additions(&trial, "stderr", &told.stderr, &trial.stderr, |old| &old.stderr)?;
    trial.values.extend(values);
    trial.stderr.extend(stderr);
    let has_declared = trial.values.keys().any(|name| compiled.declares(name));
    if has_ended && trial.state == State::Completed && !has_declared {
        return Err(measured.lacks_declared(compiled));
    }
    if has_ended || trial.history.is_empty() {
        trial.reason = trial.reason.or_else(|| told.reason.clone()).or(measured.failure);
    }
    trial.worker = trial.worker.or_else(|| told.worker.clone());
    for (name, value) in &told.metadata {
        let was_there = trial.metadata.contains_key(name)
            || trial.history.iter().any(|old| old.metadata.contains_key(name));
        if !(is_repeat && was_there) {
            trial.metadata.insert(name.clone(), value.clone());
        }
    }
    check_content(&trial)?;
    Ok(draft.put(trial))
}

/// A row may hide the result that it brings. To hide one that counts already is a correction.
fn exclude(trial: &mut Trial) -> Result<()> {
    if trial.excluded || trial.history.iter().any(|old| old.excluded) {
        return Ok(());
    }
    if trial.state.is_result() {
        return Err(conflict(trial, "excluded", "was recorded as not excluded".into()));
    }
    trial.excluded = true;
    Ok(())
}

/// Ends a trial. False if that is no news: a retry from before a correction must not undo it.
fn end(trial: &mut Trial, ending: State, measured: &Measured, now: Time) -> Result<bool> {
    let was_told = |old: &Superseded| {
        old.state == ending
            && measured.finite.iter().all(|(name, number)| old.values.get(name) == Some(number))
    };
    match trial.state {
        state if state == ending || trial.history.iter().any(was_told) => return Ok(false),
        State::Queued | State::Pending | State::Expired => {}
        state
            if state == State::Abandoned
                || (state, ending) == (State::Stopped, State::Completed) =>
        {
            trial.history.push(trial.superseded(now));
            trial.reason = None;
        }
        state => return Err(conflict(trial, "state", format!("is already {}", state.name()))),
    }
    trial.finish(ending, now);
    Ok(true)
}

fn from_elsewhere(draft: &Draft, told: &Observation, notes: &mut Vec<String>) -> Result<Trial> {
    if told.parameters.is_empty() {
        let message =
            "send the `trial` that this is about, or `parameters` for a result from elsewhere";
        return Err(Error::invalid("trial", message));
    }
    if told.restored.is_none() {
        let read = draft.compiled.problem.space().read(&told.parameters);
        notes.extend(read.map_err(|fault| fault.under("parameters"))?.1);
    }
    let mut parameters = told.parameters.clone();
    parameters.retain(|_, value| !value.is_null());
    let mut trial = draft.new_trial(State::Pending, Source::Observed, parameters)?;
    if let Some(restored) = told.restored {
        trial.excluded = restored.excluded;
        if restored.completed {
            trial.finish(State::Completed, draft.now);
        }
    }
    Ok(Trial { key: told.key.clone(), file_rows: told.file_rows, ..trial })
}

fn with_actual_parameters(
    mut trial: Trial,
    compiled: &CompiledStudy,
    told: &Observation,
    notes: &mut Vec<String>,
) -> Result<Trial> {
    let mut changes = told.parameters.clone();
    if trial.state.is_result() {
        // What was suggested, or told before a correction, is no news.
        changes.retain(|name, value| {
            !trial
                .earlier_parameters()
                .any(|old| old.get(name).is_some_and(|old| json::same(old, value)))
        });
    }
    if let Some(actual) = merged_parameters(compiled, &trial.parameters, &changes, notes)? {
        if trial.state.is_result() {
            let held = json::text(&trial.parameters);
            return Err(conflict(
                &trial,
                "parameters",
                format!("was already recorded with {held}"),
            ));
        }
        set_parameters(&mut trial, actual);
    }
    Ok(trial)
}

/// Those of the `told` numbers that a trial has never held. One that contradicts it is an error.
fn additions(
    trial: &Trial,
    field: &str,
    told: &Values,
    held: &Values,
    of: impl Fn(&Superseded) -> &Values,
) -> Result<Vec<(String, f64)>> {
    let mut new = Vec::new();
    for (name, &number) in told {
        match held.get(name) {
            Some(&held) if held == number => {}
            _ if trial.history.iter().any(|old| of(old).get(name) == Some(&number)) => {}
            Some(held) => {
                return Err(conflict(
                    trial,
                    &format!("{field}.{name}"),
                    format!("already has {held}, not {number}"),
                ));
            }
            None => new.push((name.clone(), number)),
        }
    }
    Ok(new)
}

fn conflict(trial: &Trial, path: &str, fact: String) -> Error {
    let id = trial.id;
    let cure = format!("to correct it, PATCH /v1/studies/{{name}}/trials/{id}");
    Error::at(Code::ResultConflict, path, format!("trial {id} {fact}; {cure}"))
}
