//! Finding out whether the machine still works, by running settings that have worked before.
//!
//! The check is a trial of its own, so that the program has an id that nothing else uses. It is
//! `abandoned` from the start, so it takes no budget and teaches the model nothing.

use std::sync::Arc;

use asktell_server::api::{Recorded, State, Trial, TrialPage};
use serde_json::json;

use super::program::{self, Ending};
use super::{Run, delivery};
use crate::client::Failure;

/// `None` if the study has no such settings. They leave out `gap`, and are best those of `favourite`.
pub fn run(
    run: &Arc<Run>,
    favourite: Option<u64>,
    gap: Option<&str>,
) -> Result<Option<(Arc<Trial>, Ending)>, Failure> {
    let Some(proven) = proven(run, favourite, gap)? else { return Ok(None) };
    let reason = format!("a check of the machine after failures, as trial {} again", proven.id);
    let check = json!({
        "parameters": proven.parameters, "state": "abandoned", "reason": reason, "worker": run.worker
    });
    let recorded: Recorded =
        run.client.post(&run.path("/observe"), check.to_string().as_bytes())?;
    let Some(trial) = recorded.trials.into_iter().next() else { return Ok(None) };
    run.display.say(&format!("trial {}  is {reason}", trial.id));
    let ending = program::execute(run, &trial);
    if let Ending::Worked(printed) = &ending {
        delivery::note(run, &trial, printed)?;
    }
    Ok(Some((trial, ending)))
}

fn proven(run: &Run, favourite: Option<u64>, gap: Option<&str>) -> Result<Option<Trial>, Failure> {
    let fits = |trial: &Trial| {
        matches!(trial.state, State::Completed | State::Stopped)
            && trial.legal
            && !trial.excluded
            && gap.is_none_or(|name| !trial.parameters.contains_key(name))
    };
    if let Some(id) = favourite {
        let trial = run.client.get(&run.path(&format!("/trials/{id}")))?;
        if fits(&trial) {
            return Ok(Some(trial));
        }
    }
    // The quickest. A result from elsewhere comes last, since this command may never have given it.
    let duration = |trial: &Trial| match (trial.started_at, trial.finished_at) {
        (Some(start), Some(end)) => end.0 - start.0,
        _ => i64::MAX,
    };
    let (mut found, mut next) = (None, Some(0));
    while let Some(after) = next {
        let page: TrialPage =
            run.client.get(&run.path(&format!("/trials?state=completed&after={after}")))?;
        found = found.into_iter().chain(page.trials.into_iter().filter(fits)).min_by_key(duration);
        next = page.next.filter(|_| found.as_ref().is_none_or(|trial| trial.started_at.is_none()));
    }
    Ok(found)
}
