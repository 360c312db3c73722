//! Editing a study. An edit is a transaction of its own, which every writer learns of as it would of
//! another replica's.

use std::sync::Arc;

use asktell_core::{ParameterSpec, Settings, Space};
use serde_json::Value;

use super::Precondition;
use super::create::seeded;
use crate::api::{Source, Study, StudyDefinition, StudyEdit, Trial, TrialQuery};
use crate::engine::{CompiledStudy, show};
use crate::error::{Error, Result};
use crate::json;
use crate::offload::offload;
use crate::service::Admin;
use crate::store::{Commit, Pace, Session, StudyRow};

impl Admin {
    /// Applies the `fields` of a [`StudyEdit`].
    pub async fn edit(&self, mut fields: Settings, precondition: &Precondition) -> Result<Study> {
        let name = self.name();
        let inline = lift_backfill(&mut fields);
        let StudyEdit { name: new_name, mut backfill, paused, .. } =
            json::from_value(fields.clone().into())?;
        backfill.extend(inline);
        if new_name.is_some_and(|new_name| new_name != name) {
            return Err(Error::invalid("name", "a study cannot be renamed"));
        }
        fields.retain(|field, _| !["name", "backfill", "paused"].contains(&field.as_str()));
        loop {
            let before = self.current().await?;
            let (version, old) = (before.study_row.version, &before.compiled.definition);
            precondition.check_study(version)?;
            let definition = seeded(replaced(old, &fields)?, &before.study_row);
            let compiled = match json::same(&json::value(old), &json::value(&definition)) {
                true => before.compiled.clone(),
                false => Arc::new(self.service().compile(definition).await?),
            };
            let is_new = !Arc::ptr_eq(&compiled, &before.compiled);
            let filler = Filler::new(&compiled, &before.compiled, &backfill)?;

            let rewrites = old.parameters != compiled.definition.parameters;
            let mut session =
                self.store().write(if rewrites { Pace::Bulk } else { Pace::Quick }).await?;
            let study_row = session.lock(name).await?;
            if (study_row.id, study_row.version) != (before.study_row.id, version) {
                continue;
            }
            let mut commit = Commit::after(study_row, self.store().now());
            commit.study_row.tally.paused = paused.unwrap_or(study_row.tally.paused);
            if is_new {
                commit.study_row.version += 1;
                commit.warm_start = Some(String::new());
                session.insert_definition(&commit.study_row, &compiled.definition).await?;
            }
            if rewrites {
                filler.fill_all(&mut session, study_row, &mut commit).await?;
            }
            session.save(&commit).await?;
            session.commit().await?;
            return Ok(show(&commit.study_row, compiled.definition.clone()));
        }
    }
}

/// Takes `backfill` out of the parameters that carry their own.
fn lift_backfill(fields: &mut Settings) -> Settings {
    let parameters =
        fields.get_mut("parameters").and_then(Value::as_array_mut).into_iter().flatten();
    let lift = |parameter: &mut Value| {
        let name = parameter.get("name")?.as_str()?.to_owned();
        Some((name, parameter.as_object_mut()?.shift_remove("backfill")?))
    };
    parameters.filter_map(lift).collect()
}

fn replaced(old: &StudyDefinition, fields: &Settings) -> Result<StudyDefinition> {
    let mut merged: Settings = json::from_value(json::value(old))?;
    merged.extend(fields.clone());
    merged.retain(|_, value| !value.is_null());
    json::from_value(merged.into())
}

/// Carries the trials so far over to a new list of parameters.
struct Filler<'a> {
    compiled: &'a CompiledStudy,
    before: &'a CompiledStudy,
    /// The new parameters, and their values in the trials so far.
    added: Vec<(&'a ParameterSpec, Option<&'a Value>)>,
}

impl<'a> Filler<'a> {
    fn new(
        compiled: &'a CompiledStudy,
        before: &'a CompiledStudy,
        backfill: &'a Settings,
    ) -> Result<Self> {
        let old = &before.definition;
        // A parameter that loses or changes its condition may be new to some trials.
        let is_added = |spec: &&ParameterSpec| {
            !old.parameters.iter().any(|old| old.name == spec.name && old.when == spec.when)
        };
        let specs = &compiled.definition.parameters;
        for (name, value) in backfill {
            let Some(spec) = specs.iter().find(|spec| spec.name == *name) else {
                return Err(Error::invalid(
                    format!("backfill.{name}"),
                    "is not a parameter of the study",
                ));
            };
            let alone = Space::new(&[ParameterSpec { when: None, ..spec.clone() }], &[])?;
            let settings = Settings::from_iter([(name.clone(), value.clone())]);
            alone.read(&settings).map_err(|fault| fault.under("backfill"))?;
        }
        let added =
            specs.iter().filter(is_added).map(|spec| (spec, backfill.get(&spec.name))).collect();
        Ok(Self { compiled, before, added })
    }

    async fn fill_all(
        &self,
        session: &mut Session,
        study_row: StudyRow,
        commit: &mut Commit,
    ) -> Result<()> {
        let mut filter = TrialQuery { after: Some(0), ..TrialQuery::default() };
        while filter.after.is_some() {
            let page = session.trials(study_row.id, &filter).await?;
            offload(page.trials.len(), || {
                for mut trial in page.trials {
                    if self.fill(&mut trial)? {
                        commit.trials.insert(trial.id, Arc::new(trial));
                    }
                }
                Ok::<_, Error>(())
            })?;
            session.save(commit).await?;
            commit.trials.clear();
            filter.after = page.next;
        }
        Ok(())
    }

    /// Notes the values that were handed out on the old steps and lie between the new ones, which
    /// later could not be told from `fixed` ones. True if there are any.
    fn note_former_steps(&self, trial: &mut Trial) -> bool {
        let planned = trial.suggested.as_ref().unwrap_or(&trial.parameters);
        let [was_off, is_off] = [self.before, self.compiled].map(|compiled| {
            let (space, point) =
                (compiled.problem.space(), compiled.problem.space().recall(planned));
            move |name: &str| Some(space.is_between_steps(point.as_ref()?, space.find(name).ok()?))
        });
        // Steps also shift with `min`, which says nothing against the values between them.
        let step = |compiled: &CompiledStudy, name: &str| {
            let index = compiled.problem.space().find(name).ok()?;
            compiled.definition.parameters[index].step
        };
        let is_news = |name: &&String| {
            (was_off(name), is_off(name)) == (Some(false), Some(true))
                && step(self.before, name) != step(self.compiled, name)
                && trial.source != Source::Observed
                && !trial.former_steps.contains(name)
        };
        let names: Vec<String> = planned.keys().filter(is_news).cloned().collect();
        trial.former_steps.extend_from_slice(&names);
        !names.is_empty()
    }

    /// Whether the trial changed.
    fn fill(&self, trial: &mut Trial) -> Result<bool> {
        let (id, mut changed) = (trial.id, self.note_former_steps(trial));
        // One new parameter may depend on another, in any order.
        while let Some((spec, value)) =
            self.added.iter().find(|(spec, _)| is_lacking(spec, &trial.parameters))
        {
            let value = value.ok_or_else(|| {
                let message = format!(
                    "is required: trial {id} has no value for `{}`; give the one that it had",
                    spec.name
                );
                Error::invalid(format!("backfill.{}", spec.name), message)
            })?;
            for settings in trial.suggested.iter_mut().chain([&mut trial.parameters]) {
                settings.insert(spec.name.clone(), value.clone());
            }
            changed = true;
        }
        if self.compiled.would_overlook(trial) {
            let message = format!(
                "trial {id} has a label where a parameter would now be a number; add that parameter under a new name"
            );
            return Err(Error::invalid("parameters", message));
        }
        Ok(changed)
    }
}

fn is_lacking(spec: &ParameterSpec, settings: &Settings) -> bool {
    let holds = |(name, allowed): (&String, &Value)| {
        let allowed = allowed.as_array().map_or(std::slice::from_ref(allowed), Vec::as_slice);
        settings
            .get(name)
            .is_some_and(|value| allowed.iter().any(|allowed| json::same(allowed, value)))
    };
    !settings.contains_key(&spec.name) && spec.when.iter().flatten().all(holds)
}
