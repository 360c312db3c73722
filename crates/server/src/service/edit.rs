//! Editing a study. An edit is a transaction of its own, which every writer learns of as it would of
//! another replica's.

use std::sync::Arc;

use asktell_core::{ParameterSpec, Settings, Space};
use serde_json::Value;

use super::blueprint::show;
use super::studies::seeded;
use super::{Blueprint, Precondition, Service, offload};
use crate::api::{Study, StudyDefinition, StudyEdit, Trial, TrialQuery};
use crate::error::{Error, Result};
use crate::json;
use crate::store::{Commit, Head, Pace, Session};

impl Service {
    /// Applies the `fields` of a [`StudyEdit`].
    pub async fn edit(
        &self,
        name: &str,
        mut fields: Settings,
        precondition: &Precondition,
    ) -> Result<Study> {
        let inline = lift_backfill(&mut fields);
        let StudyEdit { name: new_name, mut backfill, paused, .. } =
            json::from_value(fields.clone().into())?;
        backfill.extend(inline);
        if new_name.is_some_and(|new_name| new_name != name) {
            return Err(Error::invalid("name", "a study cannot be renamed"));
        }
        fields.retain(|field, _| !["name", "backfill", "paused"].contains(&field.as_str()));
        loop {
            let before = self.current(name).await?;
            let (version, old) = (before.head.version, &before.blueprint.definition);
            precondition.check_study(version)?;
            let definition = seeded(replaced(old, &fields)?, &before.head);
            let blueprint = match json::same(&json::value(old), &json::value(&definition)) {
                true => before.blueprint.clone(),
                false => Arc::new(self.compile(definition).await?),
            };
            let is_new = !Arc::ptr_eq(&blueprint, &before.blueprint);
            let filler = Filler::new(&blueprint, old, &backfill)?;

            let rewrites = old.parameters != blueprint.definition.parameters;
            let mut session =
                self.store.write(if rewrites { Pace::Bulk } else { Pace::Quick }).await?;
            let head = session.lock(name).await?;
            if (head.id, head.version) != (before.head.id, version) {
                continue;
            }
            let mut commit = Commit::after(head, self.store.now());
            commit.head.tally.paused = paused.unwrap_or(head.tally.paused);
            if is_new {
                commit.head.version += 1;
                commit.memory = Some(String::new());
                session.insert_definition(&commit.head, &blueprint.definition).await?;
            }
            if rewrites {
                filler.fill_all(&mut session, head, &mut commit).await?;
            }
            session.save(&commit).await?;
            session.commit().await?;
            return Ok(show(&commit.head, blueprint.definition.clone()));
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
    blueprint: &'a Blueprint,
    /// The new parameters, and their values in the trials so far.
    added: Vec<(&'a ParameterSpec, Option<&'a Value>)>,
}

impl<'a> Filler<'a> {
    fn new(
        blueprint: &'a Blueprint,
        old: &StudyDefinition,
        backfill: &'a Settings,
    ) -> Result<Self> {
        // A parameter that loses or changes its condition may be new to some trials.
        let is_added = |spec: &&ParameterSpec| {
            !old.parameters.iter().any(|old| old.name == spec.name && old.when == spec.when)
        };
        let specs = &blueprint.definition.parameters;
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
        Ok(Self { blueprint, added })
    }

    async fn fill_all(&self, session: &mut Session, head: Head, commit: &mut Commit) -> Result<()> {
        let mut filter = TrialQuery { after: Some(0), ..TrialQuery::default() };
        while filter.after.is_some() {
            let page = session.trials(head.id, &filter).await?;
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

    /// Whether the trial changed.
    fn fill(&self, trial: &mut Trial) -> Result<bool> {
        let (id, mut changed) = (trial.id, false);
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
        if self.blueprint.would_overlook(trial) {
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
