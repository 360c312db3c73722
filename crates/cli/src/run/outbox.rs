//! Getting results to the server. Each waits in a file until the server has it, so that a later run
//! can send what this one could not.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Context;
use asktell_server::api::{Recorded, Study};
use serde_json::Value;

use super::display::Display;
use crate::client::{Client, Failure};

pub struct Outbox {
    route: String,
    /// Of file names. The time tells the study from an earlier one of its name, and survives an export.
    prefix: String,
    /// Results by trial, and whether each is in a file.
    unsent: Mutex<BTreeMap<u64, (String, bool)>>,
}

impl Outbox {
    pub fn new(study: &Study) -> Self {
        Self {
            route: format!("/studies/{}/observe", study.name),
            prefix: format!("asktell-unsent.{:.100}.{}.", study.name, study.created_at.0),
            unsent: Mutex::default(),
        }
    }

    /// The observations that earlier runs in this folder have left, by trial.
    pub fn leftovers(&self) -> anyhow::Result<Vec<(u64, Value)>> {
        let id_of = |entry: fs::DirEntry| -> Option<u64> {
            let name = entry.file_name().into_string().ok()?;
            name.strip_prefix(&self.prefix)?.strip_suffix(".json")?.parse().ok()
        };
        let read = |id: u64| -> anyhow::Result<Value> {
            Ok(serde_json::from_slice(&fs::read(self.file(id))?)?)
        };
        let advice =
            |id: u64| format!("{} holds an unsent result; mend or remove it", self.file(id));
        let ids = fs::read_dir(".").into_iter().flatten().flatten().filter_map(id_of);
        ids.map(|id| Ok((id, read(id).with_context(|| advice(id))?))).collect()
    }

    /// Keeps a result until it is [sent](Self::send).
    pub fn keep(&self, id: u64, observation: &Value) {
        let text = observation.to_string();
        let is_saved = self.save(id, &text).is_ok();
        self.unsent().insert(id, (text, is_saved));
    }

    /// A power cut leaves the whole file or none.
    fn save(&self, id: u64, text: &str) -> std::io::Result<()> {
        let partial = format!("{}.partial", self.file(id));
        let mut file = fs::File::create(&partial)?;
        file.write_all(text.as_bytes())?;
        file.sync_all()?;
        fs::rename(partial, self.file(id))
    }

    pub fn send(&self, client: &Client, id: u64, observation: &Value) -> Result<Recorded, Failure> {
        let answer = client.post(&self.route, observation.to_string().as_bytes());
        let recorded = answer.map_err(|failure| self.set_aside(id, failure))?;
        if self.unsent().remove(&id).is_some() {
            // A file that stays is only sent again, which changes nothing.
            let _ = fs::remove_file(self.file(id));
        }
        Ok(recorded)
    }

    /// A result that is at fault itself would stop every later run, so it moves to another name.
    fn set_aside(&self, id: u64, mut failure: Failure) -> Failure {
        let aside = self.file(id).replacen("unsent", "refused", 1);
        if matches!(failure.status, Some(400 | 413 | 422))
            && fs::rename(self.file(id), &aside).is_ok()
        {
            self.unsent().remove(&id);
            failure.detail += &format!(". The result is kept in {aside}");
        }
        failure
    }

    pub fn report_unsent(&self, display: &Display) {
        for (id, (text, is_saved)) in self.unsent().iter() {
            let place = match is_saved {
                true => format!("The next run in this folder sends it from {}", self.file(*id)),
                false => format!("It cannot be saved here; POST it to /v1{}: {text}", self.route),
            };
            display.say(&format!("The server lacks the result of trial {id}. {place}"));
        }
    }

    fn file(&self, id: u64) -> String {
        format!("{}{id}.json", self.prefix)
    }

    fn unsent(&self) -> MutexGuard<'_, BTreeMap<u64, (String, bool)>> {
        self.unsent.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
