//! A definition that has been checked, and how its trials look to the optimiser.

use std::sync::Arc;

use asktell_core::{Curves, Definition, Outcome, Point, Problem, SetAside};

use crate::api::{self, Source, State, Study, StudyDefinition, Trial, Values};
use crate::error::{Error, Result};
use crate::store::{StudyRow, Tally};
use crate::{json, limits};

pub struct CompiledStudy {
    pub definition: StudyDefinition,
    pub problem: Problem,
    pub bytes: usize,
}

/// What the rest of a study says about its trials, as far as that is known without a fit.
#[derive(Clone)]
pub struct Findings {
    pub curves: Arc<Curves>,
    pub judgement: SetAside,
}

impl CompiledStudy {
    /// May take a while with hard rules: call it off the async threads.
    pub fn new(definition: StudyDefinition) -> Result<Self> {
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
            metrics: definition.metrics.clone(),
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
    pub fn only_objective(&self) -> Result<&str> {
        match self.problem.objectives() {
            [only] => Ok(&only.name),
            _ => Err(Error::invalid(
                "value",
                "this study has several objectives; name them in `values`",
            )),
        }
    }

    /// Whether a trial that should count has no place in the space.
    pub fn would_overlook(&self, trial: &Trial) -> bool {
        !trial.excluded && self.problem.space().recall(&trial.parameters).is_none()
    }

    /// Fills in what a trial shows but does not itself hold. Every trial passes here on its way out.
    pub fn annotate(&self, trial: &mut Trial, findings: &Findings) {
        if trial.ticket.is_empty() {
            trial.ticket = trial.ticket().into_owned();
        }
        let metrics = self.problem.metrics();
        trial.note_missing(metrics);
        let point = self.problem.space().recall(&trial.parameters);
        trial.legal = point.as_ref().is_some_and(|point| self.is_legal(trial, point));
        trial.set_aside.clear();
        if let (Some(point), Some(outcome)) = (point, self.outcome(trial)) {
            let set_aside = findings.judgement.set_aside(trial.id, &point, &outcome);
            trial.set_aside.extend(set_aside.into_iter().map(|metric| metrics[metric].clone()));
        }
        if let Some(last) = &mut trial.progress {
            last.remaining.clear();
            if trial.state == State::Stopped {
                let remaining = |(metric, name): (usize, &String)| {
                    Some((name.clone(), findings.curves.remaining(last.step, metric)?))
                };
                last.remaining = metrics.iter().enumerate().filter_map(remaining).collect();
            }
        }
    }

    /// Whether the trial's settings, which are `point`, may be run now.
    pub fn is_legal(&self, trial: &Trial, point: &Point) -> bool {
        let space = self.problem.space();
        let planned = trial.suggested.as_ref().and_then(|settings| space.recall(settings));
        let suggested = match trial.source {
            Source::Observed => None,
            _ => Some(planned.as_ref().unwrap_or(point)),
        };
        // Any other value between steps was measured or `fixed`, and could be again.
        let is_outdated = |name: &String| {
            let is_off = |point| space.find(name).is_ok_and(|at| space.is_between_steps(point, at));
            is_off(point) && suggested.is_some_and(is_off)
        };
        space.admits_run(point, suggested) && !trial.former_steps.iter().any(is_outdated)
    }

    /// Values in the order of the study's metrics, with NaN where there is none.
    pub fn by_metric(&self, values: &Values) -> Vec<f64> {
        let find = |name| values.get(name).copied().unwrap_or(f64::NAN);
        self.problem.metrics().iter().map(find).collect()
    }

    fn outcome(&self, trial: &Trial) -> Option<Outcome> {
        Some(match trial.state {
            _ if trial.excluded => return None,
            State::Abandoned | State::Expired => return None,
            State::Queued | State::Pending => Outcome::Pending,
            State::Failed => Outcome::Failed,
            State::Completed => Outcome::Completed {
                values: self.by_metric(&trial.values),
                stderr: if trial.stderr.is_empty() {
                    Vec::new()
                } else {
                    self.by_metric(&trial.stderr)
                },
            },
            State::Stopped => {
                let last = trial.progress.as_ref();
                let mut values = last.map(|last| last.values.clone()).unwrap_or_default();
                values.extend(trial.values.clone());
                Outcome::Stopped {
                    step: last.map(|last| last.step),
                    values: self.by_metric(&values),
                }
            }
        })
    }

    /// What the optimiser should know of a trial, if anything.
    pub fn for_model(&self, trial: &Trial) -> Option<asktell_core::Trial> {
        let outcome = self.outcome(trial)?;
        let point = self.problem.space().recall(&trial.parameters)?;
        Some(asktell_core::Trial { is_legal: self.is_legal(trial, &point), point, outcome })
    }
}

pub fn show(study_row: &StudyRow, definition: StudyDefinition) -> Study {
    let StudyRow { id, version, revision, created_at, .. } = *study_row;
    let Tally { paused, counts, budget_used, .. } = study_row.tally;
    Study {
        id,
        version,
        revision,
        paused,
        counts,
        budget_used,
        created_at,
        ..Study::new(definition)
    }
}
