//! The export format: one JSON object a line. `docs/cli.md` describes it.
//!
//! Every later release must open what this one writes, so a field added to a type in here needs a
//! default, and any other change needs a new [`FORMAT`].

use serde::{Deserialize, Serialize};

use super::{StudyDefinition, Time, Trial, Values};

pub const FORMAT: u64 = 1;
pub const CONTENT_TYPE: &str = "application/x-ndjson";

/// The first line.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Header {
    /// The version of the format.
    pub asktell_export: u64,
    pub name: String,
    pub created_at: Time,
    pub paused: bool,
    /// The seed of a definition that names none.
    pub default_seed: u64,
}

/// The other lines. They come in the order of these variants.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Record {
    /// Each version, oldest first.
    Definition(Box<StudyDefinition>),
    /// In order of id.
    Trial(Box<Trial>),
    /// In order of trial and step.
    Progress(Step),
    /// Shows that no line was lost.
    End(Totals),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub trial: u64,
    pub step: u64,
    pub values: Values,
}

/// How many lines there are of each kind.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Totals {
    pub definitions: u64,
    pub trials: u64,
    pub progress: u64,
}
