//! A trial, in the one shape that every route shows.

use std::borrow::Cow;
use std::collections::BTreeMap;

use asktell_core::Prediction;
use asktell_core::space::Settings;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{Metadata, Time, Values, ticket};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Queued,
    Pending,
    Completed,
    Failed,
    Stopped,
    Abandoned,
    Expired,
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Pending => "pending",
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Stopped => "stopped",
            Self::Abandoned => "abandoned",
            Self::Expired => "expired",
        }
    }

    /// A result is still expected.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Queued | Self::Pending)
    }

    /// It says something about its settings.
    pub fn is_result(self) -> bool {
        matches!(self, Self::Completed | Self::Failed | Self::Stopped)
    }
}

/// Where a trial's parameters came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = TrialSource)]
pub enum Source {
    Initial,
    Model,
    Queued,
    Observed,
    Fallback,
}

/// A predicted value, in the metric's own units.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Estimate {
    pub mean: f64,
    pub sd: f64,
}

/// Names the core's predictions, which come in the order of `metrics`.
pub fn estimates(
    metrics: &[String],
    predictions: &[Option<Prediction>],
) -> Option<BTreeMap<String, Estimate>> {
    let named = metrics.iter().zip(predictions).filter_map(|(name, prediction)| {
        // JSON would store a number that is not finite as null, which cannot be read back.
        let known = prediction.as_ref().filter(|p| p.mean.is_finite() && p.sd.is_finite())?;
        Some((name.clone(), Estimate { mean: known.mean, sd: known.sd }))
    });
    Some(named.collect::<BTreeMap<_, _>>()).filter(|named| !named.is_empty())
}

/// One evaluation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Trial {
    /// Counts up within the study.
    pub id: u64,
    /// No other trial has it. Send it with each result, and the result cannot reach another trial.
    #[serde(default)]
    #[schema(required = true)]
    pub ticket: String,
    pub state: State,
    /// What to run, or what was really run.
    #[schema(value_type = Object)]
    pub parameters: Settings,
    /// What was handed out, where something else was run.
    #[schema(value_type = Option<Object>)]
    pub suggested: Option<Settings>,
    pub source: Source,
    /// What the model expected, by metric.
    pub prediction: Option<BTreeMap<String, Estimate>>,
    #[schema(value_type = BTreeMap<String, f64>)]
    pub values: Values,
    #[schema(value_type = BTreeMap<String, f64>)]
    pub stderr: Values,
    /// The study's metrics that a completed trial still lacks.
    #[serde(default)]
    #[schema(required = true)]
    pub missing: Vec<String>,
    pub reason: Option<String>,
    /// The model and `best` ignore it.
    pub excluded: bool,
    /// Its parameters may be run now, allowing for measuring error. Otherwise it is never the best.
    #[serde(default)]
    #[schema(required = true)]
    pub legal: bool,
    /// Parameters that were handed out on steps which an edit has changed since.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub former_steps: Vec<String>,
    /// The metrics whose values the model leaves out for now, because other results contradict them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub set_aside: Vec<String>,
    /// If it came from a CSV file with neither `trial` nor `key`: how many such rows the file had.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file_rows: Option<u64>,
    pub worker: Option<String>,
    pub key: Option<String>,
    #[schema(value_type = Object)]
    pub metadata: Metadata,
    pub progress: Option<LastProgress>,
    pub lease_seconds: Option<f64>,
    pub expires_at: Option<Time>,
    pub created_at: Time,
    /// When `suggest` handed it out.
    pub started_at: Option<Time>,
    pub finished_at: Option<Time>,
    pub updated_at: Time,
    /// Its content before each correction, oldest first.
    pub history: Vec<Superseded>,
}

/// The latest that a trial reported while it ran.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LastProgress {
    pub step: u64,
    #[schema(value_type = BTreeMap<String, f64>)]
    pub values: Values,
    /// How many different steps it has reported.
    pub steps: u64,
    /// It was handed out, but reported nothing until it had ended.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub late: bool,
    /// For a stopped trial: how far completed trials typically move from this step to their end, as
    /// the study stands now. The model adds it to the last values, and leaves out a metric that lacks it.
    #[serde(default, skip_serializing_if = "Values::is_empty")]
    #[schema(value_type = BTreeMap<String, f64>)]
    pub remaining: Values,
}

/// What a trial held until it was corrected.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Superseded {
    pub replaced_at: Time,
    pub state: State,
    #[schema(value_type = Object)]
    pub parameters: Settings,
    #[schema(value_type = BTreeMap<String, f64>)]
    pub values: Values,
    #[schema(value_type = BTreeMap<String, f64>)]
    pub stderr: Values,
    pub reason: Option<String>,
    pub excluded: bool,
    pub worker: Option<String>,
    #[schema(value_type = Object)]
    pub metadata: Metadata,
}

impl Trial {
    pub fn new(id: u64, state: State, source: Source, parameters: Settings, now: Time) -> Self {
        Self {
            id,
            ticket: ticket::draw(),
            state,
            parameters,
            suggested: None,
            source,
            prediction: None,
            values: Values::new(),
            stderr: Values::new(),
            missing: Vec::new(),
            reason: None,
            excluded: false,
            legal: true,
            former_steps: Vec::new(),
            set_aside: Vec::new(),
            file_rows: None,
            worker: None,
            key: None,
            metadata: Metadata::new(),
            progress: None,
            lease_seconds: None,
            expires_at: None,
            created_at: now,
            started_at: None,
            finished_at: None,
            updated_at: now,
            history: Vec::new(),
        }
    }

    /// Schema 1 and export format 1 may hold trials with no ticket of their own.
    pub fn ticket(&self) -> Cow<'_, str> {
        match self.ticket.as_str() {
            "" => ticket::derive(self.id, self.created_at).into(),
            own => own.into(),
        }
    }

    /// In any letter case, which a spreadsheet may change.
    pub fn has_ticket(&self, ticket: &str) -> bool {
        self.ticket().eq_ignore_ascii_case(ticket)
    }

    /// Whether an observation could still give it a result, or more of one. `missing` must be current.
    pub fn is_unfinished(&self) -> bool {
        !matches!(self.state, State::Completed | State::Failed) || !self.missing.is_empty()
    }

    pub fn takes_budget(&self) -> bool {
        self.started_at.is_some() && !matches!(self.state, State::Abandoned | State::Expired)
    }

    /// Makes it pending, with its whole lease ahead of it.
    pub fn renew(&mut self, now: Time) {
        self.state = State::Pending;
        self.expires_at = self.lease_seconds.map(|seconds| now.plus_seconds(seconds));
    }

    pub fn finish(&mut self, state: State, now: Time) {
        if self.state != state {
            self.state = state;
            self.expires_at = None;
            self.finished_at = Some(now);
        }
    }

    /// Brings `missing` in line with the study's present metrics.
    pub fn note_missing(&mut self, metrics: &[String]) {
        let lacks =
            |name: &&String| self.state == State::Completed && !self.values.contains_key(*name);
        self.missing = metrics.iter().filter(lacks).cloned().collect();
    }

    /// What was handed out, and what it held before each correction.
    pub fn earlier_parameters(&self) -> impl Iterator<Item = &Settings> {
        self.suggested.iter().chain(self.history.iter().map(|old| &old.parameters))
    }

    pub fn superseded(&self, now: Time) -> Superseded {
        Superseded {
            replaced_at: now,
            state: self.state,
            parameters: self.parameters.clone(),
            values: self.values.clone(),
            stderr: self.stderr.clone(),
            reason: self.reason.clone(),
            excluded: self.excluded,
            worker: self.worker.clone(),
            metadata: self.metadata.clone(),
        }
    }
}

#[derive(Clone, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct TrialQuery {
    #[param(inline)]
    pub state: Option<State>,
    pub worker: Option<String>,
    /// Only trials that changed after this `revision` of the study.
    pub changed_since: Option<u64>,
    /// Only trials with a higher id: the `next` of the page before.
    pub after: Option<u64>,
    /// The most to return (1,000).
    #[param(minimum = 1, maximum = 10000)]
    pub limit: Option<usize>,
    /// `csv` exports all of them, unpaged. With `state=pending` it is a worksheet.
    #[param(inline)]
    pub format: Option<super::Format>,
    /// `comma` writes CSV with semicolons and decimal commas.
    #[param(inline)]
    pub decimal: Option<super::Decimal>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct TrialPage {
    pub trials: Vec<Trial>,
    /// Send this as `after` for the next page. `null` on the last.
    pub next: Option<u64>,
}

#[derive(Serialize, ToSchema)]
pub struct BestTrials {
    /// The best legal, completed trial that meets the outcome constraints, or the Pareto set.
    pub trials: Vec<Trial>,
    /// The trials that the model trusts most, each with what it now predicts for them.
    pub recommended: Vec<Trial>,
    /// Of the Pareto set, with several objectives.
    pub hypervolume: Option<f64>,
}
