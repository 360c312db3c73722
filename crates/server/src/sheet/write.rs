//! The columns and cells of worksheets and exports.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

use super::columns::Titles;
use super::text::{needs_guard, trim};
use crate::api::{Decimal, Metadata, Trial};
use crate::engine::CompiledStudy;
use crate::error::{Code, Error, Result};
use crate::queries::Current;
use crate::{json, limits};

/// Texts of the metadata beyond this many share the `metadata` column.
const NOTE_COLUMNS: usize = 200;

/// The rows of these trials, with empty cells for their results.
pub fn worksheet(compiled: &CompiledStudy, trials: &[Arc<Trial>], decimal: Decimal) -> String {
    let layout = Layout::worksheet(compiled, decimal);
    layout.header() + &layout.rows(trials.iter().map(Arc::as_ref))
}

/// The names that the trials hold, which need not be the study's present ones.
#[derive(Default)]
pub struct Survey {
    names: Names,
    notes: BTreeSet<String>,
    has_unicode: bool,
}

/// What needs a column of its own.
#[derive(Default, Clone)]
struct Names {
    parameters: BTreeSet<String>,
    suggested: BTreeSet<String>,
    values: BTreeSet<String>,
    stderr: BTreeSet<String>,
}

fn note<'a>(set: &mut BTreeSet<String>, names: impl Iterator<Item = &'a String>) {
    for name in names {
        if !set.contains(name) {
            set.insert(name.clone());
        }
    }
}

impl Names {
    fn add(&mut self, trial: &Trial) {
        note(&mut self.parameters, trial.parameters.keys());
        note(&mut self.values, trial.values.keys());
        note(&mut self.stderr, trial.stderr.keys());
        let planned = trial.suggested.iter().flatten();
        let departed = planned.filter(|(name, value)| trial.parameters.get(*name) != Some(value));
        note(&mut self.suggested, departed.map(|(name, _)| name));
    }

    fn count(&self) -> usize {
        self.parameters.len() + self.suggested.len() + self.values.len() + self.stderr.len()
    }
}

impl Survey {
    pub fn add_all(&mut self, trials: &[Trial]) -> Result<()> {
        trials.iter().for_each(|trial| self.add(trial));
        limits::at_most("", self.names.count(), limits::COLUMNS, "columns in a CSV export")
    }

    fn add(&mut self, trial: &Trial) {
        self.names.add(trial);
        for (name, value) in &trial.metadata {
            let is_title = trim(name) == name && name.len() <= limits::NAME;
            if is_title && as_note(value).is_some() && self.notes.len() < NOTE_COLUMNS {
                note(&mut self.notes, [name].into_iter());
            }
        }
        let labels =
            [&trial.reason, &trial.worker, &trial.key].into_iter().flatten().map(String::as_str);
        let mut texts = labels.chain(trial.parameters.values().filter_map(Value::as_str));
        self.has_unicode = self.has_unicode
            || texts.any(|text| !text.is_ascii())
            || !(trial.metadata.is_empty() || json::text(&trial.metadata).is_ascii());
    }
}

/// Metadata that comes back from a cell of its own as it was.
fn as_note(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

enum Field {
    Trial,
    Ticket,
    Parameter(String),
    Suggested(String),
    Value(String),
    Stderr(String),
    Note(String),
    State,
    Reason,
    Excluded,
    Legal,
    SetAside,
    Source,
    Worker,
    Key,
    CreatedAt,
    FinishedAt,
    /// All but these notes.
    Metadata(BTreeSet<String>),
    Constant(String),
}

pub struct Layout {
    fields: Vec<(String, Field)>,
    decimal: Decimal,
    has_unicode: bool,
    /// What an export has columns for. `None` in a worksheet.
    exported: Option<Names>,
}

impl Layout {
    pub fn worksheet(compiled: &CompiledStudy, decimal: Decimal) -> Self {
        let (titles, problem) = (Titles::new(compiled), &compiled.problem);
        let mut fields = vec![(titles.own("trial"), Field::Trial)];
        fields.extend(
            problem.space().names().map(|name| (name.into(), Field::Parameter(name.into()))),
        );
        fields.extend(
            problem.metrics().iter().map(|name| (name.clone(), Field::Value(name.clone()))),
        );
        let own = [("state", Field::State), ("reason", Field::Reason), ("ticket", Field::Ticket)];
        fields.extend(own.map(|(title, field)| (titles.own(title), field)));
        let values =
            compiled.definition.parameters.iter().flat_map(|spec| spec.values.iter().flatten());
        let has_unicode = values.filter_map(Value::as_str).any(|label| !label.is_ascii());
        Self { fields, decimal, has_unicode, exported: None }
    }

    /// Adds the columns of an export.
    pub fn extend(&mut self, study: &Current, survey: Survey) {
        let (problem, mut names) = (&study.compiled.problem, survey.names);
        names.parameters.extend(problem.space().names().map(String::from));
        note(&mut names.values, problem.metrics().iter());
        note(&mut names.stderr, problem.metrics().iter());
        self.exported = Some(names.clone());
        problem.space().names().for_each(|name| _ = names.parameters.remove(name));
        names.values.retain(|name| !study.compiled.declares(name));
        let named = |prefix: &'static str, names: BTreeSet<String>, field: fn(String) -> Field| {
            names.into_iter().map(move |name| (format!("{prefix}.{name}"), field(name)))
        };
        let fixed = [
            ("excluded", Field::Excluded),
            ("legal", Field::Legal),
            ("set_aside", Field::SetAside),
            ("source", Field::Source),
            ("worker", Field::Worker),
            ("key", Field::Key),
            ("created_at", Field::CreatedAt),
            ("finished_at", Field::FinishedAt),
            ("metadata", Field::Metadata(survey.notes.clone())),
            ("exported_from", Field::Constant(super::origin(study))),
        ];
        let fields = named("stderr", names.stderr, Field::Stderr)
            .chain(named("values", names.values, Field::Value))
            .chain(named("parameters", names.parameters, Field::Parameter))
            .chain(named("suggested", names.suggested, Field::Suggested))
            .chain(named("metadata", survey.notes, Field::Note))
            .chain(fixed.map(|(title, field)| (title.to_owned(), field)));
        let titles = Titles::new(&study.compiled);
        let ticket = self.fields.pop();
        self.fields.extend(fields.map(|(title, field)| (titles.own(&title), field)).chain(ticket));
        self.has_unicode |= survey.has_unicode;
    }

    /// A file that silently lacks a value is worse than none.
    pub fn check_columns(&mut self, trials: &[Trial]) -> Result<()> {
        let Some(names) = &mut self.exported else { return Ok(()) };
        let before = names.count();
        trials.iter().for_each(|trial| names.add(trial));
        if names.count() > before {
            let detail = "a trial gained a new column during the export; export it again";
            return Err(Error::new(Code::VersionMismatch, detail));
        }
        Ok(())
    }

    /// Excel needs a byte-order mark to read UTF-8, and many scripts trip on one, so ASCII has none.
    pub fn header(&self) -> String {
        let is_ascii = !self.has_unicode && self.fields.iter().all(|(title, _)| title.is_ascii());
        let mut out = String::from(if is_ascii { "" } else { "\u{feff}" });
        self.line(&mut out, |out, (title, _)| write_text(out, title));
        out
    }

    pub fn rows<'a>(&self, trials: impl IntoIterator<Item = &'a Trial>) -> String {
        let mut out = String::new();
        for trial in trials {
            self.line(&mut out, |out, (_, field)| _ = self.write_cell(out, field, trial));
        }
        out
    }

    fn line(&self, out: &mut String, write: impl Fn(&mut String, &(String, Field))) {
        for field in &self.fields {
            write(out, field);
            out.push(if self.decimal == Decimal::Comma { ';' } else { ',' });
        }
        out.pop();
        out.push('\n');
    }

    /// `None` if the cell stays empty.
    fn write_cell(&self, out: &mut String, field: &Field, trial: &Trial) -> Option<()> {
        match field {
            Field::Trial => out.push_str(&trial.id.to_string()),
            Field::Ticket => out.push_str(&trial.ticket()),
            Field::Parameter(name) => self.write_value(out, trial.parameters.get(name)?),
            _ if self.exported.is_none() => return None,
            Field::Suggested(name) => self.write_value(out, trial.suggested.as_ref()?.get(name)?),
            Field::Value(name) => self.write_value(out, &(*trial.values.get(name)?).into()),
            Field::Stderr(name) => self.write_value(out, &(*trial.stderr.get(name)?).into()),
            Field::Note(name) => write_text(out, as_note(trial.metadata.get(name)?)?),
            Field::State => out.push_str(trial.state.name()),
            Field::Reason => write_text(out, trial.reason.as_ref()?),
            Field::Excluded => self.write_value(out, &trial.excluded.into()),
            Field::Legal => self.write_value(out, &trial.legal.into()),
            Field::SetAside => write_text(out, &trial.set_aside.join(", ")),
            Field::Source => self.write_value(out, &json::value(&trial.source)),
            Field::Worker => write_text(out, trial.worker.as_ref()?),
            Field::Key => write_text(out, trial.key.as_ref()?),
            Field::CreatedAt => out.push_str(&trial.created_at.to_string()),
            Field::FinishedAt => out.push_str(&trial.finished_at?.to_string()),
            Field::Metadata(notes) => {
                let rest = trial
                    .metadata
                    .iter()
                    .filter(|(name, value)| !notes.contains(*name) || as_note(value).is_none());
                let rest: Metadata =
                    rest.map(|(name, value)| (name.clone(), value.clone())).collect();
                write_text(out, &(!rest.is_empty()).then(|| json::text(&rest))?);
            }
            Field::Constant(text) => write_text(out, text),
        }
        Some(())
    }

    fn write_value(&self, out: &mut String, value: &Value) {
        if let Value::String(text) = value {
            return write_text(out, text);
        }
        let text = value.to_string();
        let text = text.strip_suffix(".0").unwrap_or(&text);
        match self.decimal {
            Decimal::Point => out.push_str(text),
            Decimal::Comma => out.push_str(&text.replace('.', ",")),
        }
    }
}

/// Quotes around any separator, not only this file's: LibreOffice splits at all of them by default,
/// and the part after one could be a formula.
fn write_text(out: &mut String, text: &str) {
    let guard = if needs_guard(text) { "'" } else { "" };
    if text.contains([',', ';', '\t', '"', '\r', '\n']) {
        out.extend(["\"", guard, &text.replace('"', "\"\""), "\""]);
    } else {
        out.extend([guard, text]);
    }
}
