//! What a run shows on standard error: a line for each trial, and a bar with the best so far.

use std::collections::HashSet;
use std::io::Write;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use asktell_server::api::{State, Study, Trial};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::Value;

use crate::client::{Client, Failure};
use crate::show::{Best, set_aside_mark};
use crate::table::{plain, printable, short};

/// A line names at most this many values or parameters.
const SHOWN: usize = 8;

pub struct Display {
    bar: ProgressBar,
    said: Mutex<HashSet<String>>,
    last_outage: Mutex<Option<Instant>>,
}

impl Display {
    pub fn start(client: Client, study: &Study) -> Arc<Self> {
        let layout = match study.budget {
            Some(_) => "{bar:24} {pos}/{len} {elapsed_precise}  {wide_msg}",
            None => "{spinner} {pos} trials {elapsed_precise}  {wide_msg}",
        };
        let style = ProgressStyle::with_template(layout).expect("the layouts are well formed");
        let bar = ProgressBar::new(study.budget.unwrap_or(0)).with_style(style);
        bar.set_position(finished(study));
        bar.enable_steady_tick(Duration::from_millis(250));
        let display = Arc::new(Self { bar, said: Mutex::default(), last_outage: Mutex::default() });
        let (watcher, path) = (display.clone(), format!("/studies/{}", study.name));
        std::thread::spawn(move || watcher.watch(&client, &path));
        display
    }

    /// Follows the whole study, since other machines may add to it.
    fn watch(&self, client: &Client, path: &str) {
        let (mut completed, mut pause) = (0, Duration::ZERO);
        loop {
            std::thread::sleep(pause.max(Duration::from_secs(1)));
            if self.bar.is_finished() {
                return;
            }
            let start = Instant::now();
            let Ok(study) = client.get::<Study>(path) else { continue };
            self.bar.set_length(study.budget.unwrap_or(0));
            self.bar.set_position(finished(&study));
            if study.counts.completed != completed
                && let Ok(best) = client.get::<Best>(&format!("{path}/best"))
            {
                completed = study.counts.completed;
                self.show_best(&best.trials);
            }
            // `best` fits a model, so it gets a small share of the server's time.
            pause = (20 * start.elapsed()).min(Duration::from_secs(60));
        }
    }

    fn show_best(&self, trials: &[Trial]) {
        let message = match trials {
            [] => return,
            [only] => format!("best so far: {} (trial {})", values(only), only.id),
            front => format!("best so far: {} trials on the Pareto front", front.len()),
        };
        if self.bar.is_hidden() && !self.bar.is_finished() && message != self.bar.message() {
            self.say(&message);
        }
        self.bar.set_message(printable(&message));
    }

    pub fn trial(&self, trial: &Trial) {
        let settings = trial.parameters.iter().map(|(name, value)| match value {
            Value::Number(number) if number.is_f64() => (name, number.as_f64().map(short)),
            _ => (name, Some(plain(value))),
        });
        let settings = pairs(settings.map(|(name, text)| (name, text.unwrap_or_default())));
        let outcome = match &trial.reason {
            Some(reason) => format!("{}: {}", trial.state.name(), gist(reason)),
            None if trial.state == State::Completed => values(trial),
            None => trial.state.name().to_owned(),
        };
        self.say(&format!("trial {}  {outcome}  [{settings}]", trial.id));
        if !trial.missing.is_empty() {
            self.say_once(&format!("warning: the result lacks {}", trial.missing.join(", ")));
        }
    }

    pub fn say(&self, line: &str) {
        self.pass_on((printable(line) + "\n").as_bytes());
    }

    pub fn say_once(&self, line: &str) {
        if self.said.lock().unwrap_or_else(PoisonError::into_inner).insert(line.to_owned()) {
            self.say(line);
        }
    }

    pub fn pass_on(&self, bytes: &[u8]) {
        // A closed terminal must not end a run.
        let _ = self.bar.suspend(|| std::io::stderr().write_all(bytes));
    }

    pub fn outage(&self, failure: &Failure) {
        let mut last = self.last_outage.lock().unwrap_or_else(PoisonError::into_inner);
        if last.is_none_or(|last| last.elapsed() > Duration::from_secs(60)) {
            *last = Some(Instant::now());
            self.say(&format!("{failure}; trying until it works"));
        }
    }

    pub fn finish(&self) {
        self.bar.finish_and_clear();
    }
}

/// The first and the last line of a reason: how the program ended, and most likely why.
pub fn gist(reason: &str) -> String {
    let mut lines = reason.lines().map(str::trim);
    let ends = [lines.next(), lines.next_back()].into_iter().flatten();
    ends.map(|line| format!("{line:.200}")).collect::<Vec<_>>().join(": ")
}

fn finished(study: &Study) -> u64 {
    study.budget_used.saturating_sub(study.counts.pending)
}

fn values(trial: &Trial) -> String {
    pairs(
        trial
            .values
            .iter()
            .map(|(name, &value)| (name, short(value) + set_aside_mark(trial, name))),
    )
}

fn pairs<'a>(pairs: impl ExactSizeIterator<Item = (&'a String, String)>) -> String {
    let more = (pairs.len() > SHOWN).then(|| "…".to_owned());
    let shown = pairs.take(SHOWN).map(|(name, value)| format!("{name}={value}"));
    shown.chain(more).collect::<Vec<_>>().join(" ")
}
