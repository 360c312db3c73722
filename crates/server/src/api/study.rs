//! A study: its definition, an edit of it, and how it is shown.

use asktell_core::space::{ParameterSpec, Settings};
use asktell_core::stopping::EarlyStopping;
use asktell_core::{MetricSpec, Objective, Strategy};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Metadata, State, Time};

/// What to optimise, and how.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({
    "name": "cake",
    "parameters": [{"name": "sugar", "type": "float", "min": 50, "max": 300}],
    "objectives": [{"name": "taste", "goal": "maximize"}]
})))]
pub struct StudyDefinition {
    /// Letters, digits and `-._~`.
    #[schema(pattern = "^[A-Za-z0-9._~-]{1,255}$")]
    pub name: String,
    pub parameters: Vec<ParameterSpec>,
    /// Known rules on the parameters, such as `Fe + Ni == 100`.
    #[serde(default)]
    pub constraints: Vec<String>,
    pub objectives: Vec<Objective>,
    /// Bounds on measured metrics, such as `density <= 8.1`.
    #[serde(default)]
    pub outcome_constraints: Vec<String>,
    /// What is known of the metrics beforehand, such as that a yield lies from 0 to 100.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub metrics: Vec<MetricSpec>,
    /// The most trials that `suggest` hands out, not counting expired and abandoned ones.
    pub budget: Option<u64>,
    /// Makes the suggestions repeatable. Without one, the service draws it.
    pub seed: Option<u64>,
    /// A pending trial expires unless it is renewed this often. By default it never does.
    pub lease_seconds: Option<f64>,
    #[serde(default)]
    pub early_stopping: EarlyStopping,
    #[serde(default)]
    pub strategy: Strategy,
    #[serde(default)]
    #[schema(value_type = Object)]
    pub metadata: Metadata,
}

impl StudyDefinition {
    /// The objectives and the metrics of the outcome constraints, without compiling the rules.
    pub fn metric_names(&self) -> Vec<String> {
        let objectives = self.objectives.iter().map(|objective| objective.name.clone());
        let bounded = super::OutcomeBound::all(&self.outcome_constraints);
        objectives.chain(bounded.into_iter().map(|bound| bound.metric)).collect()
    }
}

/// Each field given replaces the old one, and `null` restores its default.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct StudyEdit {
    /// Accepted only if it is the present name.
    pub name: Option<String>,
    pub parameters: Option<Vec<ParameterSpec>>,
    /// The value of each new parameter in the trials so far. It may instead stand in the parameter
    /// itself, as `"backfill": VALUE`.
    #[serde(default)]
    #[schema(value_type = Object)]
    pub backfill: Settings,
    pub constraints: Option<Vec<String>>,
    pub objectives: Option<Vec<Objective>>,
    pub outcome_constraints: Option<Vec<String>>,
    pub metrics: Option<Vec<MetricSpec>>,
    pub budget: Option<u64>,
    pub seed: Option<u64>,
    pub lease_seconds: Option<f64>,
    pub early_stopping: Option<EarlyStopping>,
    pub strategy: Option<Strategy>,
    #[schema(value_type = Option<Object>)]
    pub metadata: Option<Metadata>,
    /// A paused study hands out no trials, and still takes results.
    pub paused: Option<bool>,
}

/// A study's definition and where it stands.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Study {
    /// Orders the list of studies.
    pub id: i64,
    pub name: String,
    /// Counts definitions from 1. It is also the `ETag`.
    pub version: i64,
    /// Grows with every change to the study or its trials.
    pub revision: i64,
    pub paused: bool,
    pub counts: Counts,
    /// Places of the budget that are taken.
    pub budget_used: u64,
    pub parameters: Vec<ParameterSpec>,
    pub constraints: Vec<String>,
    pub objectives: Vec<Objective>,
    pub outcome_constraints: Vec<String>,
    /// What `outcome_constraints` say, for programs.
    pub outcome_bounds: Vec<super::OutcomeBound>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub metrics: Vec<MetricSpec>,
    pub budget: Option<u64>,
    pub seed: Option<u64>,
    pub lease_seconds: Option<f64>,
    pub early_stopping: EarlyStopping,
    pub strategy: Strategy,
    #[schema(value_type = Object)]
    pub metadata: Metadata,
    pub created_at: Time,
}

#[derive(Serialize, ToSchema)]
pub struct StudyPage {
    pub studies: Vec<Study>,
    /// Send this as `after` for the next page. `null` on the last.
    pub next: Option<i64>,
}

/// What a create would do, and the advice for such a study before any trial.
#[derive(Serialize, ToSchema)]
pub struct DryRun {
    /// The study exists already, with this definition.
    pub exists: bool,
    #[serde(flatten)]
    pub advice: asktell_core::insight::Advice,
}

/// Trials by state.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Counts {
    pub queued: u64,
    pub pending: u64,
    pub completed: u64,
    pub failed: u64,
    pub stopped: u64,
    pub abandoned: u64,
    pub expired: u64,
}

impl Counts {
    pub fn total(&self) -> u64 {
        let Self { queued, pending, completed, failed, stopped, abandoned, expired } = self;
        queued + pending + completed + failed + stopped + abandoned + expired
    }

    pub fn of(&mut self, state: State) -> &mut u64 {
        match state {
            State::Queued => &mut self.queued,
            State::Pending => &mut self.pending,
            State::Completed => &mut self.completed,
            State::Failed => &mut self.failed,
            State::Stopped => &mut self.stopped,
            State::Abandoned => &mut self.abandoned,
            State::Expired => &mut self.expired,
        }
    }
}

pub fn is_study_name(name: &str) -> bool {
    // Clients drop `.` and `..` from a URL's path.
    !matches!(name, "" | "." | "..")
        && name.len() <= crate::limits::NAME
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte))
}
