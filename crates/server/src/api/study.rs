//! A study: its definition, an edit of it, and how it is shown.

use asktell_core::space::{ParameterSpec, Settings};
use asktell_core::stopping::EarlyStopping;
use asktell_core::{MetricSpec, Objective, Strategy};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Metadata, OutcomeBound, State, Time};

/// Writes each field into the definition, the edit and the study as shown. One that is marked
/// `= default` may be left out of a definition, and is always shown.
macro_rules! study_fields {
    ($($(#[$attribute:meta])* $field:ident: $kind:ty $(= $default:ident)?,)*) => {
        /// What to optimise, and how.
        #[derive(Clone, Serialize, Deserialize, ToSchema)]
        #[serde(deny_unknown_fields)]
        #[schema(examples(example))]
        pub struct StudyDefinition {
            $($(#[$attribute])* $(#[serde($default)])? pub $field: $kind,)*
        }

        /// Each field given replaces the old one, and `null` restores its default.
        #[derive(Deserialize, ToSchema)]
        #[serde(deny_unknown_fields)]
        pub struct StudyEdit {
            $($(#[$attribute])* #[schema(required = false, nullable)] pub $field: Option<$kind>,)*
            /// The value of each new parameter in the trials so far. It may instead stand in the parameter
            /// itself, as `"backfill": VALUE`.
            #[serde(default)]
            #[schema(value_type = Object)]
            pub backfill: Settings,
            /// A paused study hands out no trials, and still takes results.
            pub paused: Option<bool>,
        }

        /// A study's definition and where it stands.
        #[derive(Serialize, Deserialize, ToSchema)]
        pub struct Study {
            /// Orders the list of studies.
            pub id: i64,
            $($(#[$attribute])* pub $field: $kind,)*
            /// What `outcome_constraints` say, for programs.
            pub outcome_bounds: Vec<OutcomeBound>,
            /// Counts definitions from 1. It is also the `ETag`.
            pub version: i64,
            /// Grows with every change to the study or its trials.
            pub revision: i64,
            pub paused: bool,
            pub counts: Counts,
            /// Places of the budget that are taken.
            pub budget_used: u64,
            pub created_at: Time,
        }

        impl Study {
            /// Before it is stored, with no id and no trials.
            pub fn new(definition: StudyDefinition) -> Self {
                Self {
                    id: 0,
                    outcome_bounds: OutcomeBound::all(&definition.outcome_constraints),
                    $($field: definition.$field,)*
                    version: 0,
                    revision: 0,
                    paused: false,
                    counts: Counts::default(),
                    budget_used: 0,
                    created_at: Time::default(),
                }
            }
        }
    };
}

study_fields! {
    /// Letters, digits and `-._~`. It cannot be changed.
    #[schema(pattern = "^[A-Za-z0-9._~-]{1,255}$")]
    name: String,
    parameters: Vec<ParameterSpec>,
    /// Known rules on the parameters, such as `Fe + Ni == 100`.
    constraints: Vec<String> = default,
    objectives: Vec<Objective>,
    /// Bounds on measured metrics, such as `density <= 8.1`.
    outcome_constraints: Vec<String> = default,
    /// What is known of the metrics beforehand, such as that a yield lies from 0 to 100.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    metrics: Vec<MetricSpec>,
    /// The most trials that `suggest` hands out, not counting expired and abandoned ones.
    budget: Option<u64>,
    /// Makes the suggestions repeatable. Without one, the service draws it.
    seed: Option<u64>,
    /// A pending trial expires unless it is renewed this often. By default it never does.
    lease_seconds: Option<f64>,
    early_stopping: EarlyStopping = default,
    strategy: Strategy = default,
    #[schema(value_type = Object)]
    metadata: Metadata = default,
}

fn example() -> serde_json::Value {
    serde_json::json!({
        "name": "cake",
        "parameters": [{"name": "sugar", "type": "float", "min": 50, "max": 300}],
        "objectives": [{"name": "taste", "goal": "maximize"}]
    })
}

impl StudyDefinition {
    /// The objectives and the metrics of the outcome constraints, without compiling the rules.
    pub fn metric_names(&self) -> Vec<String> {
        let objectives = self.objectives.iter().map(|objective| objective.name.clone());
        let bounded = OutcomeBound::all(&self.outcome_constraints);
        objectives.chain(bounded.into_iter().map(|bound| bound.metric)).collect()
    }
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
