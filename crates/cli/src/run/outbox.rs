//! The files in which results wait until the server has them, so that a later run can send what
//! this one could not.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use anyhow::Context;
use asktell_server::api::{Study, Trial};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::display::Display;
use crate::private;

const PARTIAL: &str = ".partial";

/// How a trial ended. Its file is an observation as the API takes it.
#[derive(Serialize, Deserialize)]
pub struct Letter {
    pub trial: u64,
    /// The files of version 0.1 have neither this nor `parameters`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ticket: Option<String>,
    /// What was run, for the case that the trial is gone.
    #[serde(skip_serializing_if = "Option::is_none")]
    parameters: Option<Value>,
    /// The other fields of the observation.
    #[serde(flatten)]
    pub outcome: Map<String, Value>,
    #[serde(skip)]
    file: Option<String>,
    /// When it was written, if an earlier run has left it.
    #[serde(skip)]
    pub left_at: Option<SystemTime>,
}

impl Letter {
    pub fn new(trial: &Trial, outcome: Value) -> Self {
        Self {
            trial: trial.id,
            ticket: Some(trial.ticket.clone()),
            parameters: Some(trial.parameters.clone().into()),
            outcome: outcome.as_object().cloned().unwrap_or_default(),
            file: None,
            left_at: None,
        }
    }

    fn text(&self) -> String {
        serde_json::json!(self).to_string()
    }

    /// As a result from elsewhere, which no trial is asked to take.
    pub fn without_trial(&self) -> String {
        let mut fields = self.outcome.clone();
        fields.extend(self.parameters.clone().map(|run| ("parameters".to_owned(), run)));
        let key = self.ticket.as_ref().map(|ticket| format!("ticket:{ticket}").into());
        fields.extend(key.map(|key| ("key".to_owned(), key)));
        Value::from(fields).to_string()
    }
}

pub struct Outbox {
    /// Of the names of the files of any study with this name.
    family: String,
    /// Of this study's. The time tells it from an earlier one of its name, and survives an export.
    prefix: String,
    /// What to tell the user of each result that the server lacks, by file.
    unsent: Mutex<BTreeMap<String, String>>,
}

impl Outbox {
    pub fn new(study: &Study) -> Self {
        let family = format!("asktell-unsent.{:.100}.", study.name);
        Self {
            prefix: format!("{family}{}.", study.created_at.0),
            family,
            unsent: Mutex::default(),
        }
    }

    /// What this user's earlier runs have left in this folder.
    pub fn leftovers(&self, display: &Display) -> anyhow::Result<Vec<Letter>> {
        let entries = fs::read_dir(".").into_iter().flatten().flatten();
        let mut files: Vec<_> =
            entries.filter_map(|file| file.file_name().into_string().ok()).collect();
        files.retain(|file| file.trim_end_matches(PARTIAL).ends_with(".json"));
        files.sort();
        let mut letters = Vec::new();
        for file in files {
            if file.starts_with(&self.prefix) {
                let advice = || format!("{file} holds an unsent result; mend or remove it");
                match read(&file, display) {
                    // Another run in this folder has sent it meanwhile.
                    Err(error) if error.kind() == ErrorKind::NotFound => {}
                    letter => letters.extend(letter.with_context(advice)?),
                }
            } else if file.strip_prefix(&self.family).is_some_and(starts_with_time) {
                display.say(&format!(
                    "warning: {file} is not sent: it holds a result of another study of this name"
                ));
            }
        }
        letters.iter().for_each(|letter| self.note(letter, true));
        Ok(letters)
    }

    /// Keeps a result until it is [removed](Self::remove) or [set aside](Self::set_aside).
    pub fn keep(&self, letter: &mut Letter) {
        // After a restore, two trials may have had one id.
        let ticket = letter.ticket.iter().flat_map(|ticket| ticket.chars());
        let ticket: String = ticket.filter(char::is_ascii_alphanumeric).collect();
        let file = format!("{}{}.{ticket}.json", self.prefix, letter.trial);
        let is_saved = save(&file, &letter.text()).is_ok();
        letter.file = Some(file);
        self.note(letter, is_saved);
    }

    fn note(&self, letter: &Letter, is_saved: bool) {
        let Some(file) = &letter.file else { return };
        let place = match is_saved {
            true => format!("The next run in this folder sends it from {file}"),
            false => format!("It cannot be saved here; POST it to `observe`: {}", letter.text()),
        };
        let note = format!("The server lacks the result of trial {}. {place}", letter.trial);
        self.unsent().insert(file.clone(), note);
    }

    pub fn remove(&self, letter: &Letter) {
        if let Some(file) = &letter.file {
            self.unsent().remove(file);
            // A file that stays is only sent again, which changes nothing.
            let _ = fs::remove_file(file);
        }
    }

    /// Takes out a result that would stop every later run, and says where it now is. Its new file
    /// holds `text`, or else the same as before.
    pub fn set_aside(&self, letter: &Letter, text: Option<String>) -> String {
        let text = text.unwrap_or_else(|| letter.text());
        let aside = letter.file.as_ref().map(|file| file.trim_end_matches(PARTIAL));
        let aside = aside.map(|file| file.replacen("unsent", "refused", 1));
        match aside.filter(|aside| save(aside, &text).is_ok()) {
            Some(aside) => {
                self.remove(letter);
                format!("The result is kept in {aside}")
            }
            None => format!("The result is {text}"),
        }
    }

    pub fn report_unsent(&self, display: &Display) {
        self.unsent().values().for_each(|note| display.say(note));
    }

    fn unsent(&self) -> MutexGuard<'_, BTreeMap<String, String>> {
        self.unsent.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Tells the files of the study `net` from those of `net.2`.
fn starts_with_time(rest: &str) -> bool {
    rest.split('.').next().is_some_and(|time| time.len() > 12 && time.parse::<u64>().is_ok())
}

/// A power cut leaves the whole file, or one that is named as partial.
fn save(file: &str, text: &str) -> io::Result<()> {
    let partial = format!("{file}{PARTIAL}");
    let mut draft = private::create(&partial)?;
    draft.write_all(text.as_bytes())?;
    draft.sync_all()?;
    fs::rename(partial, file)
}

/// `None` if there is nothing to send in it.
fn read(file: &str, display: &Display) -> io::Result<Option<Letter>> {
    let about = fs::symlink_metadata(file)?;
    if !private::is_own(&about) {
        display.say(&format!("warning: {file} is not sent: it is a link, or another user's"));
        return Ok(None);
    }
    match serde_json::from_slice::<Letter>(&fs::read(file)?) {
        Ok(letter) => {
            Ok(Some(Letter { file: Some(file.into()), left_at: Some(about.modified()?), ..letter }))
        }
        Err(_) if file.ends_with(PARTIAL) => {
            display.say(&format!("warning: {file} was cut short, and is removed"));
            fs::remove_file(file).map(|()| None)
        }
        Err(error) => Err(error.into()),
    }
}
