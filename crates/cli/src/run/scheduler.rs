//! The loop that keeps the jobs busy. It waits only for events, so a signal is heard at once,
//! whatever the server does.
//!
//! Until a trial of this run succeeds, a failure may be the command's fault and not that of its
//! settings. Such failures are held back, so that a broken command neither spends the budget nor
//! teaches the model.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use anyhow::anyhow;
use asktell_server::api::{Recorded, Study, Suggested};
use serde_json::{Value, json};

use super::display::gist;
use super::program::{self, Ending, GRACE};
use super::{Interrupted, Run, signals};
use crate::client::Failure;
use crate::table::printable;

/// How long a run that is stopping waits for the server, once its programs have ended.
const LAST_WORDS: Duration = Duration::from_secs(3);

enum Event {
    Signal,
    Asked(Result<Suggested, Failure>),
    Ended(u64, Ending),
    Delivered(u64, Result<Recorded, Failure>),
    /// Whether anyone has completed a trial of the study.
    HasResults(bool),
}

/// When to ask for trials.
#[derive(Clone, Copy, PartialEq)]
enum Asking {
    Now,
    /// A call is under way.
    Waiting,
    After(Instant),
    Never,
}

struct Scheduler {
    run: Arc<Run>,
    events: Sender<Event>,
    asking: Asking,
    /// A result was delivered during the latest ask, so its refusal may be out of date.
    has_news: bool,
    /// The latest ask found no place left, at least for now.
    is_full: bool,
    running: usize,
    delivering: usize,
    /// Failures and their reasons. `None` once the command has shown that it can work.
    held: Option<Vec<(u64, String)>>,
    /// Held failures are shown when they happen, and not again when they are delivered.
    shown: HashSet<u64>,
    /// Why no more trials are started.
    error: Option<anyhow::Error>,
    /// When a run that is ending its programs stops waiting for them and for the server.
    deadline: Option<Instant>,
}

/// Runs trials until the study is over.
pub fn schedule(run: &Arc<Run>) -> anyhow::Result<()> {
    let (events, inbox) = mpsc::channel();
    let signalled = events.clone();
    signals::listen(move || drop(signalled.send(Event::Signal)))?;
    let mut scheduler = Scheduler {
        run: run.clone(),
        events,
        asking: Asking::Now,
        has_news: false,
        is_full: false,
        running: 0,
        delivering: 0,
        held: (run.early_failures > 0).then(Vec::new),
        shown: HashSet::new(),
        error: None,
        deadline: None,
    };
    for (id, observation) in run.outbox.leftovers()? {
        scheduler.deliver(id, observation);
    }
    // Those go first, or the places of their expired trials would be handed out again.
    while scheduler.delivering > 0 && scheduler.error.is_none() {
        scheduler.handle(inbox.recv()?);
    }
    while scheduler.advance() {
        if let Ok(event) = inbox.recv_timeout(Duration::from_millis(100)) {
            scheduler.handle(event);
        }
    }
    scheduler.error.map_or(Ok(()), Err)
}

impl Scheduler {
    /// Starts what can be started. False when the run is over.
    fn advance(&mut self) -> bool {
        let is_idle = self.running + self.delivering == 0 && self.asking != Asking::Waiting;
        if self.error.is_some() {
            return !is_idle && self.deadline.is_none_or(|deadline| Instant::now() < deadline);
        }
        let held = self.held.as_ref().map_or(0, Vec::len);
        let is_suspect = held > 0 && held >= self.run.early_failures;
        if is_idle && is_suspect {
            self.blame_command();
        } else if is_idle && held > 0 && self.is_full {
            // Too few failures to judge by, and no trial left to find out with.
            self.asking = Asking::Waiting;
            self.spawn(|run| {
                let study = run.client.get::<Study>(&format!("/studies/{}", run.study.name));
                Event::HasResults(study.is_ok_and(|study| study.counts.completed > 0))
            });
        } else if is_suspect {
            self.run.display.say_once("Every trial so far has failed; waiting for those that run.");
        } else {
            match self.asking {
                Asking::Never => return !is_idle,
                Asking::Waiting => {}
                Asking::After(time) if Instant::now() < time => {}
                Asking::Now | Asking::After(_) => self.ask(),
            }
        }
        true
    }

    /// A job is free only once its result is stored, so that the next suggestion has learned from it.
    fn ask(&mut self) {
        let count = self.run.jobs.saturating_sub(self.running + self.delivering);
        if count == 0 {
            return;
        }
        (self.asking, self.has_news) = (Asking::Waiting, false);
        self.spawn(move |run| {
            let lease = run.leases.length.as_secs_f64();
            let request = json!({"count": count, "worker": run.worker, "lease_seconds": lease});
            let path = format!("/studies/{}/suggest", run.study.name);
            Event::Asked(run.client.post(&path, request.to_string().as_bytes()))
        });
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Signal if self.deadline.is_some() => self.deadline = Some(Instant::now()),
            Event::Signal => {
                self.run.display.say("Stopping. Ctrl-C again stops at once.");
                self.stop(Interrupted.into());
            }
            Event::Asked(Ok(suggested)) => {
                (self.asking, self.is_full) = (Asking::Now, false);
                let is_over = self.error.is_some();
                for trial in suggested.trials {
                    self.run.leases.trials().insert(trial.id);
                    self.running += 1;
                    self.spawn(move |run| match is_over {
                        true => Event::Ended(trial.id, Ending::Cancelled),
                        false => Event::Ended(trial.id, program::execute(run, &trial)),
                    });
                }
            }
            Event::Asked(Err(failure)) => self.refused(failure),
            Event::Ended(id, ending) => self.ended(id, ending),
            Event::Delivered(id, answer) => self.delivered(id, answer),
            Event::HasResults(has_results) => {
                self.asking = Asking::Now;
                if has_results { self.trust_command() } else { self.blame_command() }
            }
        }
    }

    fn refused(&mut self, failure: Failure) {
        self.is_full = matches!(failure.code.as_str(), "budget_reached" | "space_exhausted");
        self.asking = match failure.retry_after {
            None => Asking::Never,
            Some(_) if self.has_news => Asking::Now,
            Some(_) => Asking::After(Instant::now() + Duration::from_secs(1)),
        };
        let display = &self.run.display;
        match self.asking {
            Asking::Never if !self.is_full => self.wind_down(failure.into()),
            Asking::After(_) if !self.is_full => display.say_once(&failure.to_string()),
            Asking::After(_) if self.run.leases.trials().is_empty() => {
                display.say_once("Waiting for the trials of other runs to finish or expire.");
            }
            _ => {}
        }
    }

    fn ended(&mut self, id: u64, ending: Ending) {
        self.running -= 1;
        match ending {
            Ending::Completed(mut observation) => {
                self.trust_command();
                observation["trial"] = id.into();
                self.deliver(id, observation);
            }
            Ending::Failed(reason) => match &mut self.held {
                Some(held) if self.error.is_none() => {
                    self.run.display.say(&format!("trial {id}  failed: {}", gist(&reason)));
                    self.shown.insert(id);
                    held.push((id, reason));
                }
                Some(_) => self.give_back(id, &reason),
                None => self.deliver(id, json!({"trial": id, "state": "failed", "reason": reason})),
            },
            Ending::Cancelled => self.give_back(id, "the run was stopped"),
            Ending::CannotStart(reason) => {
                self.give_back(id, &reason);
                self.wind_down(anyhow!(reason));
            }
        }
        if let Some(deadline) = self.deadline.as_mut().filter(|_| self.running == 0) {
            *deadline = (*deadline).min(Instant::now() + LAST_WORDS);
        }
    }

    fn delivered(&mut self, id: u64, answer: Result<Recorded, Failure>) {
        self.delivering -= 1;
        self.run.leases.trials().remove(&id);
        self.has_news = true;
        if matches!(self.asking, Asking::After(_)) {
            self.asking = Asking::Now;
        }
        match answer {
            Ok(recorded) => {
                if !self.shown.remove(&id) {
                    recorded.trials.iter().for_each(|trial| self.run.display.trial(trial));
                }
                for warning in recorded.warnings {
                    self.run.display.say_once(&format!("warning: {warning}"));
                }
            }
            // Someone else has ended this trial, which says nothing about the next.
            Err(failure) if failure.code == "result_conflict" => {
                self.run.display.say(&format!("warning: {failure}"));
            }
            Err(failure) => self.wind_down(anyhow!("trial {id} was refused: {failure}")),
        }
    }

    fn trust_command(&mut self) {
        for (id, reason) in self.held.take().into_iter().flatten() {
            self.deliver(id, json!({"trial": id, "state": "failed", "reason": reason}));
        }
    }

    fn blame_command(&mut self) {
        let held = self.held.as_deref().unwrap_or_default();
        let Some((id, reason)) = held.last() else { return };
        let reason: Vec<String> = reason.lines().map(printable).collect();
        self.wind_down(anyhow!(
            "the command failed on every trial ({} given back). In trial {id} {}",
            held.len(),
            reason.join("\n")
        ));
    }

    /// Ends the programs that are running.
    fn stop(&mut self, error: anyhow::Error) {
        self.run.stopping.store(true, Relaxed);
        let wait = if self.running > 0 { GRACE + 2 * LAST_WORDS } else { LAST_WORDS };
        self.deadline = Some(Instant::now() + wait);
        self.error.get_or_insert(error);
        self.give_back_held();
    }

    /// Starts no more programs. Those that are running may have hours of work in them, and finish.
    fn wind_down(&mut self, error: anyhow::Error) {
        if self.running > 0 && self.error.is_none() {
            self.run.display.say(&format!("{error}; finishing the trials in hand"));
        }
        self.error.get_or_insert(error);
        self.give_back_held();
    }

    fn give_back_held(&mut self) {
        for (id, reason) in self.held.as_mut().map(std::mem::take).into_iter().flatten() {
            self.give_back(id, &reason);
        }
    }

    /// It needs no file: if the server never hears of it, the lease does the same.
    fn give_back(&mut self, id: u64, reason: &str) {
        self.send(id, json!({"trial": id, "state": "abandoned", "reason": reason}));
    }

    fn deliver(&mut self, id: u64, observation: Value) {
        self.run.outbox.keep(id, &observation);
        self.send(id, observation);
    }

    fn send(&mut self, id: u64, observation: Value) {
        self.delivering += 1;
        self.spawn(move |run| Event::Delivered(id, run.outbox.send(&run.client, id, &observation)));
    }

    fn spawn(&self, work: impl FnOnce(&Arc<Run>) -> Event + Send + 'static) {
        let (run, events) = (self.run.clone(), self.events.clone());
        std::thread::spawn(move || drop(events.send(work(&run))));
    }
}
