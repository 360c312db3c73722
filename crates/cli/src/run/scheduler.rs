//! The loop that keeps the jobs busy. It waits only for events, so a signal is heard at once,
//! whatever the server does.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use anyhow::anyhow;
use asktell_server::api::{Counts, Recorded, Study, Suggested, Trial};
use serde_json::{Value, json};

use super::display::gist;
use super::outbox::Letter;
use super::program::{self, Ending, GRACE};
use super::suspects::{Suspect, Suspects, Turn};
use super::{Interrupted, Run, check, delivery, signals};
use crate::client::Failure;
use crate::table::printable;

/// How long a run that is stopping waits for the server, once its programs have ended.
const LAST_WORDS: Duration = Duration::from_secs(3);

enum Event {
    Signal,
    /// With the study as it was just afterwards.
    Asked(Result<Suggested, Failure>, Option<Box<Study>>),
    Ended(Arc<Trial>, Turn, Duration, Ending),
    Checked(Turn, Result<Option<(Arc<Trial>, Ending)>, Failure>),
    /// The id and the ticket of the trial.
    Delivered(u64, String, Result<Recorded, Failure>),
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
    /// How many trials the study had at the latest ask.
    size: u64,
    running: usize,
    delivering: usize,
    suspects: Suspects,
    is_checking: bool,
    /// The time and the id of this run's quickest success, which makes the cheapest check.
    quickest: Option<(Duration, u64)>,
    /// Failures are shown when they happen, and not again when they are delivered.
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
        size: size(&run.study),
        running: 0,
        delivering: 0,
        suspects: Suspects::new(run.early_failures, run.jobs),
        is_checking: false,
        quickest: None,
        shown: HashSet::new(),
        error: None,
        deadline: None,
    };
    run.outbox.leftovers(&run.display)?.into_iter().for_each(|letter| scheduler.post(letter));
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
        if self.suspects.are_alarming() {
            // A success that is still on its way may be the one to check with.
            let is_settled = self.delivering == 0 && self.asking != Asking::Waiting;
            if !self.suspects.has_command_worked() && !is_idle {
                // One of them may become the success that a check needs.
                self.run.display.say_once("Trial after trial fails; waiting for those that run.");
            } else if is_settled && self.running < self.run.jobs && !self.is_checking {
                self.check();
            }
        } else if is_idle && self.is_full && !self.suspects.is_empty() {
            // No trial is left to find out with.
            if self.suspects.are_worth_a_check() {
                self.check();
            } else {
                self.suspects.release().into_iter().for_each(|suspect| self.fail(suspect));
            }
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
            let answer = run.client.post(&run.path("/suggest"), request.to_string().as_bytes());
            Event::Asked(answer, run.client.get(&run.path("")).ok())
        });
    }

    fn check(&mut self) {
        (self.is_checking, self.running) = (true, self.running + 1);
        let (turn, gap) = (self.suspects.next_turn(), self.suspects.gap().cloned());
        let favourite = self.quickest.map(|(_, id)| id);
        self.spawn(move |run| Event::Checked(turn, check::run(run, favourite, gap.as_deref())));
    }

    fn handle(&mut self, event: Event) {
        let was_running = self.running > 0;
        match event {
            Event::Signal if self.deadline.is_some() => self.deadline = Some(Instant::now()),
            Event::Signal => {
                self.run.display.say("Stopping. Ctrl-C again stops at once.");
                self.stop(Interrupted.into());
            }
            Event::Asked(answer, study) => {
                study.inspect(|study| self.recognise(study));
                match answer {
                    Ok(suggested) => self.start(suggested),
                    Err(failure) => self.refused(failure),
                }
            }
            Event::Ended(trial, turn, took, ending) => self.ended(trial, turn, took, ending),
            Event::Checked(turn, answer) => self.checked(turn, answer),
            Event::Delivered(id, ticket, answer) => self.delivered(id, &ticket, answer),
        }
        if let Some(deadline) = self.deadline.as_mut().filter(|_| was_running && self.running == 0)
        {
            *deadline = (*deadline).min(Instant::now() + LAST_WORDS);
        }
    }

    /// Makes sure that the name still leads to the study that this run began with.
    fn recognise(&mut self, study: &Study) {
        if study.created_at != self.run.study.created_at {
            let name = &study.name;
            self.wind_down(anyhow!("study {name:?} was deleted and replaced during this run"));
        } else if size(study) < self.size {
            let warning =
                "warning: the study was restored to an earlier state, without some results";
            self.run.display.say(warning);
        }
        self.size = size(study);
    }

    fn start(&mut self, suggested: Suggested) {
        (self.asking, self.is_full) = (Asking::Now, false);
        let is_over = self.error.is_some();
        for trial in suggested.trials {
            self.run.leases.trials().insert(trial.ticket.clone(), trial.id);
            self.running += 1;
            let (turn, start) = (self.suspects.next_turn(), Instant::now());
            self.spawn(move |run| {
                let ending =
                    if is_over { Ending::Cancelled } else { program::execute(run, &trial) };
                Event::Ended(trial, turn, start.elapsed(), ending)
            });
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

    fn ended(&mut self, trial: Arc<Trial>, turn: Turn, took: Duration, ending: Ending) {
        self.running -= 1;
        let (reason, gaps) = match ending {
            Ending::Worked(observation) => {
                self.quickest = self.quickest.into_iter().chain([(took, trial.id)]).min();
                self.worked(&trial, turn);
                return self.deliver(&trial, observation);
            }
            Ending::Cancelled => return self.give_back(trial, "the run was stopped"),
            Ending::CannotStart(reason) => {
                self.give_back(trial, &reason);
                return self.wind_down(anyhow!(reason));
            }
            Ending::Interrupted(reason) if self.suspects.excuses_interruption() => {
                return self.give_back(trial, &reason);
            }
            Ending::Interrupted(reason) => (reason, Vec::new()),
            Ending::Failed { reason, is_misuse: true } => {
                (reason, self.run.template.left_out(&trial.parameters))
            }
            Ending::Failed { reason, .. } => (reason, self.run.template.emptied(&trial.parameters)),
        };
        self.run.display.say(&format!("trial {}  failed: {}", trial.id, gist(&reason)));
        self.shown.insert(trial.id);
        if let Some(suspect) = self.suspects.hold(Suspect { trial, turn, reason, gaps }) {
            self.fail(suspect);
        } else if self.error.is_some() {
            self.give_back_held();
        }
    }

    fn worked(&mut self, trial: &Trial, turn: Turn) {
        let left_out = self.run.template.left_out(&trial.parameters);
        self.suspects.worked(turn, left_out).into_iter().for_each(|suspect| self.fail(suspect));
    }

    fn checked(&mut self, turn: Turn, answer: Result<Option<(Arc<Trial>, Ending)>, Failure>) {
        (self.is_checking, self.running) = (false, self.running - 1);
        let (trial, ending) = match answer {
            Ok(Some(check)) => check,
            Ok(None) => return self.blame_command(),
            Err(failure) => return self.wind_down(failure.into()),
        };
        match ending {
            Ending::Worked(_) => {
                self.run.display.say("The machine works, so those settings count as failed.");
                self.worked(&trial, turn);
            }
            Ending::Cancelled => {}
            Ending::Failed { reason, .. }
            | Ending::Interrupted(reason)
            | Ending::CannotStart(reason) => self.wind_down(anyhow!(
                "the machine or the command is broken: settings that have worked fail too, so the \
                 failures before are given back. In trial {} {}",
                trial.id,
                printable_lines(&reason)
            )),
        }
    }

    /// No trial of the study shows that the command can work as it was run.
    fn blame_command(&mut self) {
        let gap = self.suspects.gap().filter(|_| self.quickest.is_some()).cloned();
        let held = self.suspects.release();
        let is_example = |held: &&Suspect| gap.iter().all(|name| held.gaps.contains(name));
        if let Some(Suspect { trial, reason, .. }) = held.iter().rfind(is_example) {
            self.wind_down(anyhow!(
                "the command failed on every trial{} ({} given back; if the settings are at fault, \
                 raise --early-failures or set it to 0). In trial {} {}",
                gap.map(|name| format!(" that has no {{{name}}}")).unwrap_or_default(),
                held.len(),
                trial.id,
                printable_lines(reason)
            ));
        }
        held.into_iter().for_each(|held| self.give_back(held.trial, &held.reason));
    }

    fn delivered(&mut self, id: u64, ticket: &str, answer: Result<Recorded, Failure>) {
        self.delivering -= 1;
        self.run.leases.trials().remove(ticket);
        self.has_news = true;
        // Also after a final refusal, since a trial that is given back frees its place.
        if self.asking != Asking::Waiting {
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
            Err(failure) => {
                let error = anyhow!("trial {id} was refused: {failure}");
                match self.error {
                    Some(_) => self.run.display.say(&error.to_string()),
                    None => self.wind_down(error),
                }
            }
        }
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
            self.run
                .display
                .say(&format!("{}; finishing the trials in hand", gist(&error.to_string())));
        }
        self.error.get_or_insert(error);
        self.give_back_held();
    }

    fn give_back_held(&mut self) {
        self.suspects
            .release()
            .into_iter()
            .for_each(|held| self.give_back(held.trial, &held.reason));
    }

    /// It needs no file: if the server never hears of it, the lease does the same.
    fn give_back(&mut self, trial: Arc<Trial>, reason: &str) {
        self.delivering += 1;
        let observation = json!({"state": "abandoned", "reason": reason});
        self.spawn(move |run| {
            Event::Delivered(
                trial.id,
                trial.ticket.clone(),
                delivery::send(run, &trial, observation),
            )
        });
    }

    fn fail(&mut self, suspect: Suspect) {
        self.deliver(&suspect.trial, json!({"state": "failed", "reason": suspect.reason}));
    }

    fn deliver(&mut self, trial: &Trial, observation: Value) {
        let mut letter = Letter::new(trial, observation);
        self.run.outbox.keep(&mut letter);
        self.post(letter);
    }

    fn post(&mut self, letter: Letter) {
        self.delivering += 1;
        self.spawn(move |run| {
            let answer = delivery::deliver(run, &letter);
            Event::Delivered(letter.trial, letter.ticket.unwrap_or_default(), answer)
        });
    }

    fn spawn(&self, work: impl FnOnce(&Arc<Run>) -> Event + Send + 'static) {
        let (run, events) = (self.run.clone(), self.events.clone());
        std::thread::spawn(move || drop(events.send(work(&run))));
    }
}

fn size(study: &Study) -> u64 {
    let Counts { queued, pending, completed, failed, stopped, abandoned, expired } = study.counts;
    queued + pending + completed + failed + stopped + abandoned + expired
}

fn printable_lines(text: &str) -> String {
    text.lines().map(printable).collect::<Vec<_>>().join("\n")
}
