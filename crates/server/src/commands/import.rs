//! Creating a study from an export. It is staged out of sight as it arrives, and one transaction
//! makes it appear.

use std::collections::HashSet;

use axum::body::Body;
use serde::Deserialize;

use super::content::check_content;
use super::create::seeded;
use super::lines::Lines;
use super::succession;
use crate::api::archive::{FORMAT, Header, Record, Step, Totals};
use crate::api::{State, StudyDefinition, Trial, ticket};
use crate::engine::{CompiledStudy, IdempotencyKey, Reply, show};
use crate::error::{Code, Error, Result};
use crate::service::{Admin, Service};
use crate::store::{Commit, Pace, Session, Store, StudyRow, Tally};
use crate::{json, limits};

/// Bytes of lines that one transaction writes.
const BATCH: usize = limits::MIB;
/// Milliseconds without a write after which a staged study counts as left by a crash.
const FORSAKEN: i64 = 3_600_000;

impl Admin {
    /// The reply is a [`Study`](crate::api::Study). `key` is given the digest of the whole body.
    pub async fn import(
        &self,
        body: Body,
        key: impl Fn(&[u8]) -> Option<IdempotencyKey>,
    ) -> Result<Reply> {
        let (name, mut lines) = (self.name(), Lines::new(body));
        let staged = self.stage(&mut lines).await;
        // Even after a fault: a client that is still sending would not see the answer.
        let digest = lines.finish().await;
        let (staged, key) = (staged?, key(&digest?));
        if let Some(staged) = staged {
            let id = staged.commit.study_row.id;
            match staged.publish(name, key.as_ref()).await {
                Ok(Some(reply)) => return Ok(reply),
                failed => {
                    discard(self.store(), id).await;
                    failed?;
                }
            }
        }
        let mut session = self.store().read().await?;
        let existing = session.study_row(name).await?;
        if let Some(key) = key
            && let Some(first) = session.reply(existing.id, &key.slot).await?
        {
            return key.replay(&first);
        }
        let detail =
            format!("study {name:?} exists; import under another name, or delete it first");
        Err(Error::new(Code::DefinitionConflict, detail))
    }

    /// `None` if the name is taken.
    async fn stage(&self, lines: &mut Lines) -> Result<Option<Staged>> {
        let name = self.name();
        let existing = self.store().read().await?.study_row(name).await;
        match existing {
            Ok(_) => return Ok(None),
            Err(error) if error.code == Code::NotFound => {}
            Err(error) => return Err(error),
        }
        let header = read_header(&lines.next().await?.unwrap_or_default())?;
        let long_ago = (self.store().now().0 - FORSAKEN) * 1000;
        let forsaken = self.store().read().await?.staged_before(long_ago).await?;
        for id in forsaken {
            discard(self.store(), id).await;
        }
        let mut staged = Staged::begin(self.service(), &header).await?;
        if let Err(error) = staged.fill(name, lines).await {
            discard(self.store(), staged.commit.study_row.id).await;
            let detail = format!("line {}: {}; nothing was imported", lines.number, error.detail);
            return Err(Error { detail, ..error });
        }
        Ok(Some(staged))
    }
}

fn read_header(line: &[u8]) -> Result<Header> {
    #[derive(Deserialize)]
    struct Mark {
        asktell_export: u64,
    }
    match json::parse::<Mark>(line).map(|mark| mark.asktell_export) {
        Ok(FORMAT) => json::parse(line),
        Ok(format) => Err(Error::invalid(
            "asktell_export",
            format!("this release reads format {FORMAT}, not {format}; import it with a later one"),
        )),
        Err(_) => Err(Error::new(
            Code::Unreadable,
            "this is not an export, whose first line is UTF-8 JSON with `asktell_export`",
        )),
    }
}

fn out_of_order() -> Error {
    Error::invalid("definition", "must come before the trials")
}

/// Removes a staged study. If that fails, which is logged, a later import does it.
async fn discard(store: &Store, id: i64) {
    let attempt = async {
        let mut session = store.write(Pace::Bulk).await?;
        session.lock_staged(id).await?;
        session.delete_study(id).await?;
        session.commit().await
    };
    let _: Result<()> = attempt.await;
}

struct Staged {
    service: Service,
    /// The rows that have yet to be written.
    commit: Commit,
    /// The latest definition.
    definition: Option<StudyDefinition>,
    read: Totals,
    /// Rising.
    ids: Vec<u64>,
    keys: HashSet<String>,
    /// The trial and step of the latest report, and how many that trial has.
    curve: (u64, u64, u64),
}

impl Staged {
    async fn begin(service: &Service, header: &Header) -> Result<Self> {
        let tally = Tally {
            paused: header.paused,
            imported_seed: Some(header.default_seed),
            ..Tally::default()
        };
        loop {
            let now = service.store().now();
            let study_row = StudyRow { tally, created_at: header.created_at, ..StudyRow::new(now) };
            let commit = Commit::after(StudyRow { version: 0, ..study_row }, now);
            let mut session = service.store().write(Pace::Quick).await?;
            if session.stage_study(&commit.study_row).await? {
                session.commit().await?;
                let (definition, read, ids, keys, curve) = Default::default();
                return Ok(Self {
                    service: service.clone(),
                    commit,
                    definition,
                    read,
                    ids,
                    keys,
                    curve,
                });
            }
        }
    }

    async fn fill(&mut self, name: &str, lines: &mut Lines) -> Result<()> {
        let (mut unwritten, mut compiled) = (0, None);
        while let Some(line) = lines.next().await? {
            let record = json::parse(&line)?;
            if compiled.is_none() && !matches!(record, Record::Definition(_)) {
                compiled = Some(self.check_definition().await?);
            }
            match (record, &compiled) {
                (Record::Definition(definition), None) => {
                    let definition = StudyDefinition { name: name.to_owned(), ..*definition };
                    self.add_definition(seeded(definition, &self.commit.study_row)).await?;
                }
                (Record::Definition(_), _) | (_, None) => return Err(out_of_order()),
                (Record::Trial(trial), Some(compiled)) => {
                    self.add_trial(*trial, compiled).map_err(|error| error.under("trial"))?
                }
                (Record::Progress(step), _) => {
                    self.add_step(step).map_err(|error| error.under("progress"))?
                }
                (Record::End(totals), _) if totals != self.read => {
                    let message = format!("the lines above come to {}", json::text(&self.read));
                    return Err(Error::invalid("end", message));
                }
                (Record::End(_), _) => {
                    return match lines.next().await? {
                        Some(_) => Err(Error::invalid("", "nothing may follow the `end` line")),
                        None => Ok(()),
                    };
                }
            }
            unwritten += line.len();
            if unwritten > BATCH {
                self.write().await?.commit().await?;
                unwritten = 0;
            }
        }
        Err(Error::new(Code::Unreadable, "the export is cut short: it has no `end` line"))
    }

    async fn add_definition(&mut self, definition: StudyDefinition) -> Result<()> {
        self.read.definitions += 1;
        let study_row = StudyRow { version: self.read.definitions as i64, ..self.commit.study_row };
        let mut session = self.write().await?;
        session.insert_definition(&study_row, &definition).await?;
        self.definition = Some(definition);
        session.commit().await
    }

    /// Only the definition in force has to pass this release's checks.
    async fn check_definition(&self) -> Result<CompiledStudy> {
        let checked = self.service.compile(self.definition.clone().ok_or_else(out_of_order)?).await;
        checked.map_err(|error| error.under("definition"))
    }

    fn add_trial(&mut self, trial: Trial, compiled: &CompiledStudy) -> Result<()> {
        self.read.trials += 1;
        let last_id = self.commit.study_row.tally.last_id;
        if !(last_id + 1..=limits::WHOLE_NUMBER).contains(&trial.id) {
            let message = format!("must be above {last_id}, since ids rise, and below 2^53");
            return Err(Error::invalid("id", message));
        }
        self.ids.push(trial.id);
        limits::at_most("id", self.ids.len(), limits::TRIALS as usize, "trials")?;
        if !ticket::is_ticket(&trial.ticket()) {
            return Err(Error::invalid("ticket", "is not one that the service issues"));
        }
        limits::label("worker", trial.worker.as_deref())?;
        limits::label("key", trial.key.as_deref())?;
        limits::lease(trial.lease_seconds)?;
        check_content(&trial)?;
        if compiled.would_overlook(&trial) {
            return Err(Error::invalid("parameters", "a label stands where a number belongs"));
        }
        if let Some(last) = &trial.progress {
            limits::step(last.step)
                .and_then(|()| limits::steps(last.steps))
                .map_err(|error| error.under("progress"))?;
        }
        if trial.key.clone().is_some_and(|key| !self.keys.insert(key)) {
            return Err(Error::invalid("key", "is also the key of an earlier trial"));
        }
        let tally = &mut self.commit.study_row.tally;
        tally.last_id = trial.id;
        *tally.counts.of(trial.state) += 1;
        tally.budget_used += u64::from(trial.takes_budget());
        let expiry = trial.expires_at.filter(|_| trial.state == State::Pending);
        tally.next_expiry = tally.next_expiry.into_iter().chain(expiry).min();
        self.commit.trials.insert(trial.id, trial.into());
        Ok(())
    }

    fn add_step(&mut self, Step { trial, step, values }: Step) -> Result<()> {
        let (last_trial, last_step, steps) = self.curve;
        if self.ids.binary_search(&trial).is_err() {
            return Err(Error::invalid("trial", format!("no line above is trial {trial}")));
        }
        if (trial, step) <= (last_trial, last_step) {
            return Err(Error::invalid("step", "reports must be in order of trial and step"));
        }
        self.curve = (trial, step, if trial == last_trial { steps + 1 } else { 1 });
        limits::step(step)?;
        limits::steps(self.curve.2)?;
        limits::at_most("values", values.len(), limits::METRICS, "metrics")?;
        self.read.progress += 1;
        self.commit.reports.insert((trial, step), values);
        Ok(())
    }

    /// Writes the rows in hand, in a transaction that the caller commits.
    async fn write(&mut self) -> Result<Session> {
        let mut session = self.service.store().write(Pace::Bulk).await?;
        session.lock_staged(self.commit.study_row.id).await?;
        let next = Commit::after(self.commit.study_row, session.now());
        session.save(&std::mem::replace(&mut self.commit, next)).await?;
        Ok(session)
    }

    /// `None` if the name has been taken meanwhile.
    async fn publish(mut self, name: &str, key: Option<&IdempotencyKey>) -> Result<Option<Reply>> {
        self.commit.study_row.version = self.read.definitions as i64;
        let study_row = self.commit.study_row;
        let definition = self.definition.take().expect("`fill` has checked it");
        let reply = Reply::new(201, &show(&study_row, definition));
        self.commit.replies.extend(key.map(|key| (key.slot.clone(), key.keep(&reply))));
        let mut session = self.write().await?;
        if !session.name_study(study_row.id, name).await? {
            return Ok(None);
        }
        if let Some(study_row) = succession::inherit(&mut session, name, study_row).await? {
            session.save(&Commit { study_row, ..Commit::after(study_row, session.now()) }).await?;
        }
        session.commit().await?;
        Ok(Some(reply))
    }
}
