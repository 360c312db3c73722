//! Progress reports: they renew a lease, extend a learning curve, and get advice on stopping.

use std::sync::Arc;

use asktell_core::stopping::StoppingRule;

use super::measured::Measured;
use crate::api::{Progress, Report, State, Trial, Values, Verdict};
use crate::engine::{
    Change, CompiledStudy, Draft, IdempotencyKey, Job, Needs, Refusal, Reply, StudyHandle,
};
use crate::error::{Code, Error, Result};
use crate::limits;
use crate::service::Worker;

/// How many of a trial's own reports the stopping rule sees.
const RECENT: usize = 3;

#[derive(Clone)]
struct Advance {
    id: u64,
    progress: Arc<Progress>,
    /// The trial's stored reports up to this step, the latest first. Read only where they matter.
    recent: Vec<Report>,
    /// How many steps the trial had just before `recent` was read, if that was looked up.
    steps_seen: Option<u64>,
    /// Other legal trials at this step, if the stopping rule judges it.
    peers: Vec<Values>,
}

impl Worker {
    /// The reply is a [`Verdict`].
    pub async fn progress(
        &self,
        id: u64,
        progress: Progress,
        key: Option<IdempotencyKey>,
    ) -> Result<Reply> {
        let handle = self.handle();
        let mut advance = Advance {
            id,
            progress: progress.into(),
            recent: Vec::new(),
            steps_seen: None,
            peers: Vec::new(),
        };
        let has_values = advance.progress.value.is_some() || !advance.progress.values.is_empty();
        advance.progress.step.map_or(Ok(()), limits::step)?;
        let step = match advance.progress.step {
            None if has_values => return Err(Error::invalid("step", "is required with a value")),
            Some(_) if !has_values => {
                let message = "a step needs `value` or `values`; to renew the lease alone, send an empty body";
                return Err(Error::invalid("value", message));
            }
            None => return handle.change(advance, key).await,
            Some(step) => step,
        };
        if !handle.ledger().await.is_ok_and(|ledger| ledger.is_likely_current(self.store().now())) {
            handle.refresh().await?;
        }
        let ledger = handle.ledger().await?;
        let (study, compiled) = (ledger.study_row.id, ledger.compiled.clone());
        let stopping = compiled.definition.early_stopping;
        let is_past =
            |trial: &Arc<Trial>| trial.progress.as_ref().is_none_or(|last| last.step < step);
        let is_new_step = ledger.open.get(&id).is_some_and(is_past);
        drop(ledger);
        // These reads only inform advice, so they happen outside the study's lock.
        if stopping.rule() != StoppingRule::None || !is_new_step {
            let mut session = self.store().read().await?;
            advance.recent = session.recent_reports(study, id, step, RECENT).await?;
            let previous =
                advance.recent.iter().map(|report| report.step).find(|&earlier| earlier < step);
            if stopping.is_due(previous, step) {
                let is_legal = |peer: &Trial| {
                    let point = compiled.problem.space().recall(&peer.parameters);
                    point.is_some_and(|point| compiled.is_legal(peer, &point))
                };
                let peers = session.peers_at(study, id, step).await?.into_iter();
                advance.peers.extend(peers.filter(|(peer, _)| is_legal(peer)).map(|peer| peer.1));
            }
        }
        handle.advance(advance, step, key).await
    }
}

impl StudyHandle {
    /// Commits a report. One that comes late is sent back until it is certain whether its step is new.
    async fn advance(
        self: &Arc<Self>,
        mut advance: Advance,
        step: u64,
        key: Option<IdempotencyKey>,
    ) -> Result<Reply> {
        loop {
            self.writes.check_room()?;
            let (job, outcome) = Job::new(Some(Box::new(advance.clone())), key.clone());
            self.submit([job]);
            match outcome.await {
                Err(Refusal::Replan { .. }) => {}
                outcome => return outcome.map_err(Refusal::into_error),
            }
            let study = self.ledger().await?.study_row.id;
            let mut session = self.store.read().await?;
            let trial = session.trials_by_id(study, &[advance.id]).await?.pop();
            advance.steps_seen = trial.and_then(|trial| trial.progress).map(|last| last.steps);
            advance.recent = session.recent_reports(study, advance.id, step, RECENT).await?;
        }
    }
}

impl Change for Advance {
    fn needs<'a>(&'a self, needs: &mut Needs<'a>) {
        needs.trials.push(self.id);
    }

    fn apply(&self, draft: &mut Draft) -> Result<Reply, Refusal> {
        let claimed = draft.claimed_trial(self.id, self.progress.ticket.as_deref())?;
        let (compiled, mut trial) = (draft.compiled, Trial::clone(claimed));
        match trial.state {
            State::Queued => {
                let detail =
                    format!("trial {} is still queued; get it from `suggest` first", self.id);
                return Err(Error::new(Code::NotStarted, detail).into());
            }
            State::Pending | State::Expired => trial.renew(draft.now),
            _ => {}
        }
        let mut stop = trial.state != State::Pending;
        if let Some(step) = self.progress.step {
            let measured = Measured::new(
                compiled,
                self.progress.value,
                &self.progress.values,
                &mut Vec::new(),
            )?;
            measured.check_spelling(|_| false)?;
            if measured.failure.is_none() && !measured.has_declared(compiled) {
                return Err(measured.lacks_declared(compiled).into());
            }
            let stopping = compiled.definition.early_stopping;
            let has_diverged = measured.failure.is_some() && stopping.rule() != StoppingRule::None;
            stop |= has_diverged || self.is_behind(compiled, step, &measured.finite);
            if self.take_in(&mut trial, step, &measured.finite)? {
                draft.commit.reports.insert((self.id, step), measured.finite);
            }
        }
        let trial = draft.put(trial);
        Ok(Reply::new(200, &Verdict { stop, state: trial.state, expires_at: trial.expires_at }))
    }
}

impl Advance {
    /// Notes a report in its trial, and says whether it goes into the curve.
    ///
    /// A trial that has ended takes only new steps, and keeps the last report that it had then. If it
    /// had none, as one from elsewhere never has, its whole curve is still coming.
    fn take_in(&self, trial: &mut Trial, step: u64, values: &Values) -> Result<bool, Refusal> {
        let (has_ended, was_handed_out) =
            (trial.state != State::Pending, trial.started_at.is_some());
        let is_first = trial.progress.is_none();
        let last = trial.progress.get_or_insert_default();
        last.late |= is_first && has_ended && was_handed_out;
        let follows_curve = !has_ended || !was_handed_out || last.late;
        let is_furthest = is_first || (follows_curve && step > last.step);
        let was_reported = self.recent.first().is_some_and(|report| report.step == step);
        let is_repeat = !is_furthest && (was_reported || step == last.step);
        if has_ended && is_repeat {
            return Ok(false);
        }
        if has_ended && !is_furthest && self.steps_seen != Some(last.steps) {
            return Err(Refusal::Replan { spoiled: None });
        }
        last.steps += u64::from(!is_repeat);
        limits::steps(last.steps)?;
        if is_furthest || step == last.step {
            (last.step, last.values) = (step, values.clone());
        }
        Ok(true)
    }

    /// With several objectives, only a trial that is behind on all that it reported.
    fn is_behind(&self, compiled: &CompiledStudy, step: u64, values: &Values) -> bool {
        let earlier =
            || self.recent.iter().filter(|report| report.step < step).map(|report| &report.values);
        let objectives = compiled.problem.objectives().iter();
        let mut reported =
            objectives.filter(|objective| values.contains_key(&objective.name)).peekable();
        reported.peek().is_some()
            && reported.all(|objective| {
                let utility =
                    |values: &Values| Some(objective.utility(*values.get(&objective.name)?));
                let own: Vec<_> = [values]
                    .into_iter()
                    .chain(earlier())
                    .take(RECENT)
                    .filter_map(utility)
                    .collect();
                let peers: Vec<_> = self.peers.iter().filter_map(utility).collect();
                compiled.definition.early_stopping.is_behind(&own, &peers)
            })
    }
}
