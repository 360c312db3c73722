//! Getting a result to the trial that it was measured for, and to no other.

use std::time::UNIX_EPOCH;

use asktell_server::api::{Recorded, State, Trial};
use serde::Serialize;
use serde_json::{Value, json};

use super::Run;
use super::outbox::Letter;
use crate::client::Failure;

/// Milliseconds by which the time of a file may lag behind the clock.
const FILE_TIME_LAG: i64 = 20;

/// Sends a result that is in the outbox, and takes it out unless sending it again may help.
pub fn deliver(run: &Run, letter: &Letter) -> Result<Recorded, Failure> {
    let mut failure = match tell(run, letter) {
        Ok(recorded) => {
            run.outbox.remove(letter);
            return Ok(recorded);
        }
        Err(failure) => failure,
    };
    if failure.is_about_a_lost_trial() {
        let place = run.outbox.set_aside(letter, Some(letter.without_trial()));
        failure.detail = format!(
            "the study was deleted, replaced or restored since that trial began. {place}; if it \
             belongs in the study, POST it to `observe` with its `parameters`"
        );
    } else if matches!(failure.status, Some(400 | 413 | 422)) {
        failure.detail += &format!(". {}", run.outbox.set_aside(letter, None));
    }
    Err(failure)
}

/// Sends an observation that needs no file.
pub fn send(run: &Run, trial: &Trial, mut observation: Value) -> Result<Recorded, Failure> {
    observation["trial"] = trial.id.into();
    observation["ticket"] = trial.ticket.clone().into();
    run.client.post(&run.path("/observe"), observation.to_string().as_bytes())
}

/// Keeps what a program printed beside a trial that has ended.
pub fn note(run: &Run, trial: &Trial, printed: impl Serialize) -> Result<Recorded, Failure> {
    send(run, trial, json!({"metadata": {"printed": printed}}))
}

/// An ending that the program or a person has told stands, and the result is noted beside it.
fn tell(run: &Run, letter: &Letter) -> Result<Recorded, Failure> {
    let trial: Trial = run.client.get(&run.path(&format!("/trials/{}", letter.trial)))?;
    if !is_for(letter, &trial) {
        return Err(Failure { code: "wrong_trial".to_owned(), ..Failure::default() });
    }
    let has_values = letter.outcome.contains_key("values");
    let is_settled = match trial.state {
        State::Stopped | State::Failed => true,
        // The trial of a run that died is given back for want of this very result.
        State::Abandoned => letter.left_at.is_none(),
        _ => false,
    };
    if !is_settled {
        match send(run, &trial, letter.outcome.clone().into()) {
            Err(failure) if failure.code == "result_conflict" => {}
            answer => return answer,
        }
    }
    if !has_values {
        return Ok(Recorded { trials: vec![trial.into()], added: 0, warnings: Vec::new() });
    }
    let mut recorded = note(run, &trial, &letter.outcome)?;
    let warning =
        "where a trial had ended already, what its program printed is in `metadata.printed`";
    recorded.warnings.push(warning.to_owned());
    Ok(recorded)
}

/// With no ticket to go by, a result is at least younger than its trial.
fn is_for(letter: &Letter, trial: &Trial) -> bool {
    match &letter.ticket {
        Some(ticket) => trial.has_ticket(ticket),
        None => {
            let written = letter.left_at.and_then(|time| time.duration_since(UNIX_EPOCH).ok());
            let latest = written.map_or(0, |time| time.as_millis() as i64) + FILE_TIME_LAG;
            trial.started_at.is_some_and(|start| start.0 <= latest)
        }
    }
}
