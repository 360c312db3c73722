//! A definition that has been checked, and how its trials look to the optimiser.

use asktell_core::{Definition, Outcome, Point, Problem};

use crate::api::{self, LastProgress, State, Study, StudyDefinition, Trial, Values};
use crate::error::{Error, Result};
use crate::store::Head;
use crate::{json, limits};

pub struct Blueprint {
    pub definition: StudyDefinition,
    pub problem: Problem,
    pub(super) bytes: usize,
}

impl Blueprint {
    /// May take a while with hard rules: call it off the async threads.
    pub(super) fn new(definition: StudyDefinition) -> Result<Self> {
        if !api::is_study_name(&definition.name) {
            let message = format!("must be 1 to {} letters, digits or `-._~`", limits::NAME);
            return Err(Error::invalid("name", message));
        }
        limits::metadata(&definition.metadata)?;
        limits::lease(definition.lease_seconds)?;
        let problem = Problem::new(&Definition {
            parameters: definition.parameters.clone(),
            constraints: definition.constraints.clone(),
            objectives: definition.objectives.clone(),
            outcome_constraints: definition.outcome_constraints.clone(),
            budget: definition.budget,
            seed: definition.seed.unwrap_or_default(),
            strategy: definition.strategy.clone(),
        })?;
        // Parsed and compiled, a definition takes many times the room of its text.
        let bytes = 32 * json::text(&definition).len();
        Ok(Self { definition, problem, bytes })
    }

    pub fn declares(&self, metric: &str) -> bool {
        self.problem.metrics().iter().any(|name| name == metric)
    }

    pub fn is_objective(&self, metric: &str) -> bool {
        self.problem.objectives().iter().any(|objective| objective.name == metric)
    }

    /// The metric that a bare `value` stands for.
    pub(super) fn only_objective(&self) -> Result<&str> {
        match self.problem.objectives() {
            [only] => Ok(&only.name),
            _ => Err(Error::invalid(
                "value",
                "this study has several objectives; name them in `values`",
            )),
        }
    }

    /// Whether a trial that should count has no place in the space.
    pub(super) fn would_overlook(&self, trial: &Trial) -> bool {
        !trial.excluded && self.problem.space().recall(&trial.parameters).is_none()
    }

    /// Fills in what a trial shows but does not itself hold. Every trial passes here on its way out.
    pub(super) fn annotate(&self, trial: &mut Trial) {
        if trial.ticket.is_empty() {
            trial.ticket = trial.ticket().into_owned();
        }
        trial.note_missing(self.problem.metrics());
        trial.legal = true;
    }

    /// What the optimiser should know of a trial, if anything.
    pub(super) fn lesson(&self, trial: &Trial) -> Option<(Point, Outcome)> {
        let by_metric = |values: &Values| -> Vec<f64> {
            let find = |name| values.get(name).copied().unwrap_or(f64::NAN);
            self.problem.metrics().iter().map(find).collect()
        };
        let outcome = match trial.state {
            _ if trial.excluded => return None,
            State::Abandoned | State::Expired => return None,
            State::Queued | State::Pending => Outcome::Pending,
            State::Failed => Outcome::Failed,
            State::Completed => Outcome::Completed {
                values: by_metric(&trial.values),
                stderr: if trial.stderr.is_empty() { Vec::new() } else { by_metric(&trial.stderr) },
            },
            State::Stopped => {
                let LastProgress { mut values, remaining, .. } =
                    trial.progress.clone().unwrap_or_default();
                values.extend(trial.values.clone());
                values
                    .iter_mut()
                    .for_each(|(name, value)| *value += remaining.get(name).unwrap_or(&0.0));
                Outcome::Stopped { values: by_metric(&values) }
            }
        };
        Some((self.problem.space().recall(&trial.parameters)?, outcome))
    }
}

pub fn show(head: &Head, definition: StudyDefinition) -> Study {
    Study {
        id: head.id,
        name: definition.name,
        version: head.version,
        revision: head.revision,
        paused: head.tally.paused,
        counts: head.tally.counts,
        budget_used: head.tally.budget_used,
        parameters: definition.parameters,
        constraints: definition.constraints,
        objectives: definition.objectives,
        outcome_bounds: api::OutcomeBound::all(&definition.outcome_constraints),
        outcome_constraints: definition.outcome_constraints,
        budget: definition.budget,
        seed: definition.seed,
        lease_seconds: definition.lease_seconds,
        early_stopping: definition.early_stopping,
        strategy: definition.strategy,
        metadata: definition.metadata,
        created_at: head.created_at,
    }
}
