//! Queueing users' own points.

use std::sync::Arc;

use crate::api::{QueueRequest, QueuedPoint, Recorded, Source, State, Trial};
use crate::engine::{Change, Draft, IdempotencyKey, Needs, Refusal, Reply};
use crate::error::{Code, Error, Result};
use crate::service::Worker;
use crate::{json, limits};

impl Worker {
    /// The reply is a [`Recorded`]: 201, or 200 if every key was already in the study.
    pub async fn queue(&self, request: QueueRequest, key: Option<IdempotencyKey>) -> Result<Reply> {
        for (index, point) in request.points().iter().enumerate() {
            limits::label("key", point.key.as_deref())
                .and_then(|()| limits::metadata(&point.metadata))
                .map_err(|error| request.locate(error, index))?;
        }
        self.handle().change(request, key).await
    }
}

impl QueueRequest {
    fn points(&self) -> &[QueuedPoint] {
        match self {
            Self::One(point) => std::slice::from_ref(point),
            Self::Many(many) => &many.trials,
        }
    }

    fn locate(&self, error: Error, index: usize) -> Error {
        match self {
            Self::One(_) => error,
            Self::Many(_) => error.under(&format!("trials[{index}]")),
        }
    }
}

impl Change for QueueRequest {
    fn needs<'a>(&'a self, needs: &mut Needs<'a>) {
        needs.keys.extend(self.points().iter().filter_map(|point| point.key.as_deref()));
    }

    fn rows(&self) -> usize {
        self.points().len()
    }

    fn apply(&self, draft: &mut Draft) -> Result<Reply, Refusal> {
        let last_id = draft.commit.study_row.tally.last_id;
        let points = self.points().iter().enumerate();
        let trials = points
            .map(|(index, point)| queue(draft, point).map_err(|error| self.locate(error, index)));
        let trials = trials.collect::<Result<_>>()?;
        let added = draft.commit.study_row.tally.last_id - last_id;
        let status = if added > 0 { 201 } else { 200 };
        Ok(Reply::new(status, &Recorded { trials, added, warnings: Vec::new() }))
    }
}

fn queue(draft: &mut Draft, point: &QueuedPoint) -> Result<Arc<Trial>> {
    let space = draft.compiled.problem.space();
    let legal = space.read_legal(&point.parameters).map(|legal| space.write(&legal));
    if let Some(trial) = draft.trial_with_key(point.key.as_deref()) {
        // The study may have been edited since, so the point need not be legal now.
        let sent = legal.as_ref().unwrap_or(&point.parameters);
        let is_sent = |held: &asktell_core::Settings| {
            sent.iter()
                .all(|(name, value)| held.get(name).is_some_and(|held| json::same(held, value)))
        };
        if !trial.earlier_parameters().chain([&trial.parameters]).any(is_sent) {
            let message =
                format!("trial {} has this key and other parameters; use a new key", trial.id);
            return Err(Error::at(Code::KeyConflict, "key", message));
        }
        return Ok(draft.put(Trial::clone(trial)));
    }
    let parameters = legal.map_err(|fault| fault.under("parameters"))?;
    let trial = draft.new_trial(State::Queued, Source::Queued, parameters)?;
    Ok(draft.put(Trial { key: point.key.clone(), metadata: point.metadata.clone(), ..trial }))
}
