//! Correcting a trial. What it held before stays in its history.

use asktell_core::Settings;
use serde_json::Value;

use super::draft::{Change, Draft, Needs, Refusal};
use super::measured::Measured;
use super::observe::check_content;
use super::{Blueprint, Reply, Service};
use crate::api::{Corrected, Correction, Source, State, Trial};
use crate::error::{Error, Result};
use crate::{json, limits};

struct Correct {
    id: u64,
    correction: Correction,
}

impl Service {
    /// The reply is a [`Corrected`].
    pub async fn correct(&self, name: &str, id: u64, correction: Correction) -> Result<Reply> {
        limits::label("worker", correction.worker.as_deref())?;
        self.live(name).change(Correct { id, correction }, None).await
    }
}

impl Change for Correct {
    fn needs<'a>(&'a self, needs: &mut Needs<'a>) {
        needs.trials.push(self.id);
    }

    fn apply(&self, draft: &mut Draft) -> Result<Reply, Refusal> {
        let (blueprint, edit, old) = (draft.blueprint, &self.correction, draft.trial(self.id)?);
        let (mut trial, mut warnings) = (Trial::clone(old), Vec::new());

        let numbers = edit.values.iter().filter_map(|(name, value)| Some((name, value.as_ref()?)));
        let measured = Measured::new(blueprint, edit.value, numbers, &mut warnings)?;
        // Each metric that is named loses its old value, even if the new one is not a number.
        let objective = edit.value.and(blueprint.only_objective().ok());
        trial.values.retain(|name, _| !edit.values.contains_key(name) && objective != Some(name));
        trial.values.extend(measured.finite.clone());
        trial
            .stderr
            .retain(|name, _| trial.values.contains_key(name) && !edit.stderr.contains_key(name));
        trial.stderr.extend(
            edit.stderr.iter().filter_map(|(name, stderr)| Some((name.clone(), (*stderr)?))),
        );

        let state = match edit.state.map(State::from) {
            None | Some(State::Completed) if measured.failure.is_some() => State::Failed,
            None if measured.has_declared(blueprint) && old.state != State::Stopped => {
                State::Completed
            }
            stated => stated.unwrap_or(old.state),
        };
        let is_touched = state != old.state || trial.values != old.values;
        if state == State::Completed
            && is_touched
            && !trial.values.keys().any(|name| blueprint.declares(name))
        {
            let message =
                "a completed trial needs a value; give one, another `state`, or \"excluded\": true";
            return Err(Error::invalid("values", message).into());
        }
        if state != old.state {
            trial.finish(state, draft.now);
            trial.reason = measured.failure;
        }
        if let Some(actual) =
            merged_parameters(blueprint, &old.parameters, &edit.parameters, &mut warnings)?
        {
            set_parameters(&mut trial, actual);
        }
        merge(&mut trial.metadata, &edit.metadata);
        trial.reason = edit.reason.clone().unwrap_or(trial.reason);
        trial.worker = edit.worker.clone().or(trial.worker);
        trial.excluded = edit.excluded.unwrap_or(trial.excluded);
        if trial != **old {
            trial.history.push(old.superseded(draft.now));
        }
        check_content(&trial)?;
        Ok(Reply::new(200, &Corrected { trial: draft.put(trial), warnings }))
    }
}

/// Merges by key, where a null removes its key and an equal value leaves the old spelling.
fn merge(held: &mut Settings, changes: &Settings) {
    for (name, value) in changes {
        match (held.get(name), value) {
            (_, Value::Null) => drop(held.shift_remove(name)),
            (Some(old), _) if json::same(old, value) => {}
            _ => drop(held.insert(name.clone(), value.clone())),
        }
    }
}

/// A trial's parameters with `changes`, or `None` if they change nothing.
pub fn merged_parameters(
    blueprint: &Blueprint,
    held: &Settings,
    changes: &Settings,
    warnings: &mut Vec<String>,
) -> Result<Option<Settings>> {
    if changes.is_empty() {
        return Ok(None);
    }
    let mut merged = held.clone();
    merge(&mut merged, changes);
    if merged == *held {
        return Ok(None);
    }
    // The trial may hold parameters and categories that the study has since dropped.
    let space = blueprint.problem.space();
    let mut present = merged.clone();
    present.retain(|name, _| !held.contains_key(name) || space.find(name).is_ok());
    let is_untouched = |name: &str| held.get(name).is_some_and(|old| merged.get(name) == Some(old));
    loop {
        match space.read(&present) {
            Ok((_, faults)) => {
                warnings.extend(faults);
                return Ok(Some(merged));
            }
            // A present category stands in for the retired one, so that the rest is still checked.
            Err(fault) if is_untouched(&fault.path) => {
                let spec =
                    blueprint.definition.parameters.iter().find(|spec| spec.name == fault.path);
                match spec.and_then(|spec| spec.values.as_ref()?.first()) {
                    Some(first) if present[&fault.path] != *first => {
                        present[&fault.path] = first.clone()
                    }
                    _ => return Err(fault.under("parameters").into()),
                }
            }
            Err(fault) => return Err(fault.under("parameters").into()),
        }
    }
}

/// Records what was really run, and keeps what was handed out beside it.
pub fn set_parameters(trial: &mut Trial, actual: Settings) {
    let planned = std::mem::replace(&mut trial.parameters, actual);
    if trial.source != Source::Observed && trial.state != State::Queued {
        trial.suggested.get_or_insert(planned);
    }
}
