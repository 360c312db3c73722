//! Changing and checking what a trial holds, for observations, corrections and imports alike.

use asktell_core::Settings;
use serde_json::Value;

use crate::api::{Source, State, Trial};
use crate::engine::CompiledStudy;
use crate::error::{Error, Result};
use crate::{json, limits};

/// Merges by key, where a null removes its key and an equal value leaves the old spelling.
pub fn merge(held: &mut Settings, changes: &Settings) {
    for (name, value) in changes {
        match (held.get(name), value) {
            (_, Value::Null) => drop(held.shift_remove(name)),
            (Some(old), _) if json::same(old, value) => {}
            _ => drop(held.insert(name.clone(), value.clone())),
        }
    }
}

/// A trial's parameters with `changes`, or `None` if they change nothing.
pub fn merged_parameters(
    compiled: &CompiledStudy,
    held: &Settings,
    changes: &Settings,
    warnings: &mut Vec<String>,
) -> Result<Option<Settings>> {
    if changes.is_empty() {
        return Ok(None);
    }
    let mut merged = held.clone();
    merge(&mut merged, changes);
    if merged == *held {
        return Ok(None);
    }
    // The trial may hold parameters and categories that the study has since dropped.
    let space = compiled.problem.space();
    let mut present = merged.clone();
    present.retain(|name, _| !held.contains_key(name) || space.find(name).is_ok());
    let is_untouched = |name: &str| held.get(name).is_some_and(|old| merged.get(name) == Some(old));
    loop {
        match space.read(&present) {
            Ok((_, faults)) => {
                warnings.extend(faults);
                return Ok(Some(merged));
            }
            // A present category stands in for the retired one, so that the rest is still checked.
            Err(fault) if is_untouched(&fault.path) => {
                let spec =
                    compiled.definition.parameters.iter().find(|spec| spec.name == fault.path);
                match spec.and_then(|spec| spec.values.as_ref()?.first()) {
                    Some(first) if present[&fault.path] != *first => {
                        present[&fault.path] = first.clone()
                    }
                    _ => return Err(fault.under("parameters").into()),
                }
            }
            Err(fault) => return Err(fault.under("parameters").into()),
        }
    }
}

/// Records what was really run, and keeps what was handed out beside it.
pub fn set_parameters(trial: &mut Trial, actual: Settings) {
    let planned = std::mem::replace(&mut trial.parameters, actual);
    if trial.source != Source::Observed && trial.state != State::Queued {
        trial.suggested.get_or_insert(planned);
    }
}

/// The limits and rules that hold for a trial however it got its content.
pub fn check_content(trial: &Trial) -> Result<()> {
    for (name, &stderr) in &trial.stderr {
        let fault = match () {
            () if !trial.values.contains_key(name) && trial.state != State::Failed => {
                "has no value to go with it"
            }
            () if !(stderr >= 0.0 && stderr.is_finite()) => "must be 0 or more",
            () => continue,
        };
        return Err(Error::invalid(format!("stderr.{name}"), fault));
    }
    limits::at_most("values", trial.values.len(), limits::METRICS, "metrics")?;
    limits::at_most("stderr", trial.stderr.len(), limits::METRICS, "metrics")?;
    limits::at_most(
        "reason",
        trial.reason.as_ref().map_or(0, String::len),
        limits::REASON,
        "bytes",
    )?;
    limits::at_most("", trial.history.len(), limits::CORRECTIONS, "corrections of one trial")?;
    limits::metadata(&trial.metadata)
}
