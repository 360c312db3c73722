//! What the columns of a sheet mean, by their titles.

use std::collections::{HashMap, HashSet};

use asktell_core::did_you_mean;
use serde_json::Value;

use super::number::Numeral;
use super::table::Row;
use super::text::{fold, quoted, trim, unguard};
use crate::commands::is_slip_for;
use crate::engine::CompiledStudy;
use crate::error::{Error, Result};

/// Goes before one of the service's own titles where the study uses that name.
const OWN: &str = "asktell.";
/// Longer text is no title that the study knows.
const LONGEST_TITLE: usize = 1_024;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Trial,
    Ticket,
    Parameter(usize),
    Metric(String),
    Stderr(String),
    State,
    Reason,
    Key,
    Worker,
    Excluded,
    Origin,
    /// One text of the metadata.
    Note(String),
    /// The rest of the metadata, as a JSON object.
    Metadata,
    /// In an export for people to read, and not imported.
    Informative,
    /// Kept as metadata under its title.
    Unknown,
    /// It fits several of the study's names.
    Ambiguous,
}

pub struct Column {
    pub index: usize,
    pub title: String,
    pub role: Role,
    pub is_numeric: bool,
    pub is_in_percent: bool,
    unit: Option<String>,
}

impl Column {
    pub fn cell<'a>(&self, row: &'a Row) -> &'a str {
        unguard(row.cells.get(self.index).unwrap_or(""))
    }

    pub fn numeral(&self, row: &Row) -> Option<Numeral> {
        Numeral::parse(self.cell(row), self.unit.as_deref())
    }

    pub fn place(&self, row: usize) -> String {
        format!("{} ({})", place(row, self.index), self.title)
    }
}

/// A cell as a spreadsheet names it.
pub fn place(row: usize, column: usize) -> String {
    format!("row {row}, column {}", letters(column))
}

fn letters(index: usize) -> String {
    let before = if index < 26 { String::new() } else { letters(index / 26 - 1) };
    format!("{before}{}", char::from(b'A' + (index % 26) as u8))
}

/// The titles that one study knows.
pub struct Titles<'a> {
    compiled: &'a CompiledStudy,
    exact: HashMap<&'a str, Role>,
    folded: HashMap<String, Role>,
    own: HashMap<String, Role>,
}

impl<'a> Titles<'a> {
    pub fn new(compiled: &'a CompiledStudy) -> Self {
        let (space, metrics) = (compiled.problem.space(), compiled.problem.metrics());
        let parameters = space.names().enumerate().map(|(at, name)| (name, Role::Parameter(at)));
        let exact: HashMap<_, _> = parameters
            .chain(metrics.iter().map(|name| (name.as_str(), Role::Metric(name.clone()))))
            .collect();
        let mut folded = HashMap::new();
        for (name, role) in &exact {
            folded
                .entry(fold(name))
                .and_modify(|old| *old = Role::Ambiguous)
                .or_insert(role.clone());
        }
        let fixed = [
            ("trial", Role::Trial),
            ("ticket", Role::Ticket),
            ("state", Role::State),
            ("reason", Role::Reason),
            ("key", Role::Key),
            ("worker", Role::Worker),
            ("excluded", Role::Excluded),
            ("exported_from", Role::Origin),
            ("metadata", Role::Metadata),
        ];
        let mut own = HashMap::from(fixed.map(|(title, role)| (fold(title), role)));
        for name in metrics {
            let titles =
                [format!("stderr.{name}"), format!("{name} stderr"), format!("stderr {name}")];
            let bare = (metrics.len() == 1).then(|| "stderr".to_owned());
            for title in titles.into_iter().chain(bare) {
                let role = Role::Stderr(name.clone());
                own.entry(fold(&title)).and_modify(|old| *old = Role::Ambiguous).or_insert(role);
            }
        }
        Self { compiled, exact, folded, own }
    }

    /// One of the service's own titles, changed if the study has taken it.
    pub fn own(&self, title: &str) -> String {
        match self.folded.contains_key(&fold(title)) {
            true => self.own(&format!("{OWN}{title}")),
            false => title.to_owned(),
        }
    }

    pub fn role(&self, cell: &str) -> Role {
        let title = unguard(cell);
        if title.is_empty() || title.len() > LONGEST_TITLE {
            return Role::Unknown;
        }
        if let Some(role) = self.exact.get(title).or_else(|| self.folded.get(&fold(title))) {
            return role.clone();
        }
        let title = title.trim_start_matches(OWN);
        match (title.split_once('.'), self.own.get(&fold(title))) {
            (Some(("stderr", name)), known) if self.compiled.declares(name) || known.is_none() => {
                Role::Stderr(name.to_owned())
            }
            (_, Some(role)) => role.clone(),
            (Some(("values", name)), _) => Role::Metric(name.to_owned()),
            (Some(("metadata", name)), _) => Role::Note(name.to_owned()),
            (Some(("parameters", name)), _) => {
                self.exact.get(name).cloned().unwrap_or(Role::Unknown)
            }
            _ => Role::Unknown,
        }
    }

    /// The name of a column that a header with these roles lacks, if it is no use without one.
    pub fn lacking(&self, roles: &[Role]) -> Option<&'a str> {
        let roles: HashSet<_> = roles.iter().collect();
        if !roles.iter().any(|role| matches!(role, Role::Metric(_) | Role::State)) {
            return Some(&self.compiled.problem.metrics()[0]);
        }
        let parameters = self.compiled.definition.parameters.iter().enumerate();
        let mut absent = parameters
            .filter(|(at, spec)| spec.when.is_none() && !roles.contains(&Role::Parameter(*at)));
        let is_identified = roles.contains(&Role::Trial) || roles.contains(&Role::Key);
        absent.next().filter(|_| !is_identified).map(|(_, spec)| spec.name.as_str())
    }

    pub fn columns(&self, header: &Row) -> Result<Vec<Column>> {
        let roles: Vec<_> = header.cells.iter().map(|cell| self.role(cell)).collect();
        let is_export = roles.contains(&Role::Origin);
        let mut columns = Vec::new();
        let (mut seen, mut notes) = (HashMap::new(), HashSet::new());
        for (index, (cell, mut role)) in header.cells.iter().zip(roles).enumerate() {
            let mut title = unguard(cell).to_owned();
            let refuse = |fault: String| {
                Err(Error::invalid(
                    place(header.number, index),
                    format!("{} {fault}", quoted(cell)),
                ))
            };
            match &role {
                Role::Ambiguous => {
                    return refuse("fits several of the study's names; spell it exactly".into());
                }
                Role::Unknown if is_export && is_informative(&title) => role = Role::Informative,
                Role::Unknown if title.is_empty() || !notes.insert(title.clone()) => {
                    title = trim(&format!("{title} column {}", letters(index))).to_owned();
                }
                Role::Unknown => {}
                _ => {
                    if let Some(first) = seen.insert(role.clone(), index).map(letters) {
                        return refuse(format!("repeats column {first}; rename or remove one"));
                    }
                }
            }
            let name = title.to_lowercase();
            columns.push(Column {
                index,
                is_numeric: self.is_numeric(&role),
                is_in_percent: ["%", "％", "percent", "pct"].iter().any(|sign| name.contains(sign)),
                unit: unit(&title).map(str::to_owned),
                title,
                role,
            });
        }
        self.check_spelling(header, &columns)?;
        Ok(columns)
    }

    /// A misspelt title would turn results, or what was really run, into notes.
    fn check_spelling(&self, header: &Row, columns: &[Column]) -> Result<()> {
        let present: HashSet<_> = columns.iter().map(|column| &column.role).collect();
        let problem = &self.compiled.problem;
        let names = problem.space().names().chain(problem.metrics().iter().map(String::as_str));
        let absent: Vec<_> = names.filter(|name| !present.contains(&self.exact[name])).collect();
        // Each is compared with each, so a header of thousands is not searched to its end.
        let unknown = columns.iter().filter(|column| column.role == Role::Unknown);
        for column in unknown.take(1_000_000 / absent.len().max(1)) {
            if let Some(name) = absent.iter().find(|name| is_slip_for(&column.title, name)) {
                let message = format!(
                    "the study has no column {} (did you mean `{name}`?); if it is something else, \
                     put `metadata.` before its title",
                    quoted(&column.title)
                );
                return Err(Error::invalid(place(header.number, column.index), message));
            }
        }
        Ok(())
    }

    fn is_numeric(&self, role: &Role) -> bool {
        match role {
            Role::Parameter(at) => self.compiled.definition.parameters[*at]
                .values
                .iter()
                .flatten()
                .all(Value::is_number),
            role => matches!(role, Role::Metric(_) | Role::Stderr(_)),
        }
    }

    /// The name, among those that have no column, that a title may be a slip for.
    pub fn nearest(&self, title: &str, columns: &[Column]) -> Option<&'a str> {
        let present: HashSet<_> = columns.iter().map(|column| &column.role).collect();
        let problem = &self.compiled.problem;
        let names = problem.space().names().chain(problem.metrics().iter().map(String::as_str));
        let names = names.chain(["trial", "state"]);
        did_you_mean(title, names.filter(|name| !present.contains(&self.role(name))))
    }
}

fn is_informative(title: &str) -> bool {
    let title = title.trim_start_matches(OWN);
    matches!(fold(title).as_str(), "legal" | "setaside" | "source" | "createdat" | "finishedat")
        || title.starts_with("suggested.")
        || title.starts_with("parameters.")
}

/// The `h` of `time (h)`. Digits are no unit: they would be cut off the number.
fn unit(title: &str) -> Option<&str> {
    let (_, unit) = title.strip_suffix([')', ']'])?.rsplit_once(['(', '['])?;
    Some(unit).filter(|unit| unit.starts_with(|letter: char| !letter.is_ascii_digit()))
}
