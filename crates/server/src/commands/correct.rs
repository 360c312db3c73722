//! Correcting a trial. What it held before stays in its history.

use super::Precondition;
use super::content::{check_content, merge, merged_parameters, set_parameters};
use super::measured::Measured;
use crate::api::{Corrected, Correction, State, Trial};
use crate::engine::{Change, Draft, Needs, Refusal, Reply};
use crate::error::{Error, Result};
use crate::limits;
use crate::service::Admin;

struct Correct {
    id: u64,
    correction: Correction,
    precondition: Precondition,
}

impl Admin {
    /// The reply is a [`Corrected`].
    pub async fn correct(
        &self,
        id: u64,
        correction: Correction,
        precondition: Precondition,
    ) -> Result<Reply> {
        limits::label("worker", correction.worker.as_deref())?;
        let handle = self.handle();
        handle.prepare_projection(correction.state).await?;
        handle.change(Correct { id, correction, precondition }, None).await
    }
}

impl Change for Correct {
    fn needs<'a>(&'a self, needs: &mut Needs<'a>) {
        needs.trials.push(self.id);
    }

    fn apply(&self, draft: &mut Draft) -> Result<Reply, Refusal> {
        let (compiled, edit) = (draft.compiled, &self.correction);
        let old = draft.claimed_trial(self.id, edit.ticket.as_deref())?;
        self.precondition.check_trial(old, draft.commit.study_row.version)?;
        let (mut trial, mut warnings) = (Trial::clone(old), Vec::new());

        let numbers = edit.values.iter().filter_map(|(name, value)| Some((name, value.as_ref()?)));
        let measured = Measured::new(compiled, edit.value, numbers, &mut warnings)?;
        measured.check_spelling(|name| old.values.contains_key(name))?;
        // Each metric that is named loses its old value, even if the new one is not a number.
        let objective = edit.value.and(compiled.only_objective().ok());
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
            None if measured.has_declared(compiled) && old.state != State::Stopped => {
                State::Completed
            }
            stated => stated.unwrap_or(old.state),
        };
        let is_touched = state != old.state || trial.values != old.values;
        if state == State::Completed
            && is_touched
            && !trial.values.keys().any(|name| compiled.declares(name))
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
            merged_parameters(compiled, &old.parameters, &edit.parameters, &mut warnings)?
        {
            set_parameters(&mut trial, actual);
        }
        merge(&mut trial.metadata, &edit.metadata);
        trial.reason = edit.reason.clone().unwrap_or(trial.reason);
        trial.worker = edit.worker.clone().or(trial.worker);
        trial.excluded = edit.excluded.unwrap_or(trial.excluded);
        if old.excluded && compiled.would_overlook(&trial) {
            let message = "the trial has a label where a parameter is now a number; correct its `parameters` too";
            return Err(Error::invalid("excluded", message).into());
        }
        if trial != **old {
            trial.history.push(old.superseded(draft.now));
        }
        check_content(&trial)?;
        Ok(Reply::new(200, &Corrected { trial: draft.put(trial), warnings }))
    }
}
