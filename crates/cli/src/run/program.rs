//! Running the program for one trial.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::process::{Child, ExitStatus, Stdio};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use asktell_server::api::{State, Trial};
use serde_json::{Value, json};

use super::guard::{self, Signal};
use super::interruption::Watch;
use super::{Run, result};

/// The time between asking a program to end and killing it.
pub const GRACE: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(50);
/// Bytes kept of the end of standard output, and of standard error.
const OUTPUT: usize = 1 << 20;
const ERRORS: usize = 4 << 10;
/// The exit statuses of argparse and its kin, and `EX_USAGE`.
const MISUSE: [i32; 2] = [2, 64];

pub enum Ending {
    /// The fields of an observation.
    Worked(Value),
    Failed {
        /// Why, and then the end of its error output.
        reason: String,
        /// It exited as programs do that reject their arguments.
        is_misuse: bool,
    },
    /// It ended for a reason apart from its settings.
    Interrupted(String),
    /// The run ended it.
    Cancelled,
    CannotStart(String),
}

pub fn execute(run: &Arc<Run>, trial: &Trial) -> Ending {
    let arguments = run.template.fill(&trial.parameters);
    let program = arguments.first().map_or("", String::as_str);
    let mut command = guard::isolated(program);
    command.args(arguments.iter().skip(1));
    command.env("ASKTELL_PARAMETERS", json!(trial.parameters).to_string());
    command.env("ASKTELL_STUDY", &run.study.name).env("ASKTELL_TRIAL", trial.id.to_string());
    command.env("ASKTELL_TICKET", &trial.ticket);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    match command.spawn().and_then(|child| supervise(run, trial, child)) {
        Ok(failed @ Ending::Failed { .. }) => told_itself(run, trial).unwrap_or(failed),
        Ok(ending) => ending,
        Err(error) => Ending::CannotStart(format!("cannot start {program:?}: {error}")),
    }
}

/// A program that has told the service its result has worked, whatever it printed.
fn told_itself(run: &Run, trial: &Trial) -> Option<Ending> {
    let now: Trial = run.client.get(&run.path(&format!("/trials/{}", trial.id))).ok()?;
    match now.state {
        state if state == trial.state || now.ticket != trial.ticket => None,
        State::Completed | State::Stopped => Some(Ending::Worked(json!({"state": now.state}))),
        State::Abandoned => Some(Ending::Interrupted(now.reason.unwrap_or_default())),
        _ => None,
    }
}

fn supervise(run: &Arc<Run>, trial: &Trial, mut child: Child) -> io::Result<Ending> {
    // Before all else: a run that is killed sooner leaves the program behind.
    run.guard.add(&child);
    let watch = Watch::start();
    let (open, closed) = mpsc::channel();
    let output = Tail::follow(run, child.stdout.take().expect("it is piped"), OUTPUT, open.clone());
    let errors = Tail::follow(run, child.stderr.take().expect("it is piped"), ERRORS, open);
    let waited = wait(run, &mut child, &closed);
    // A helper such as `tee` may still be passing the last line on, but a daemon never lets go.
    let _ = closed.recv_timeout(Duration::from_secs(1));
    run.guard.remove(&child);
    let _ = closed.recv_timeout(Duration::from_secs(2));

    let (status, cut) = waited?;
    let is_interrupted = cut.is_none() && watch.was_interrupted(status);
    let cause = match cut {
        Some(Cut::Stopping) => return Ok(Ending::Cancelled),
        Some(Cut::Timeout(limit)) => format!("it took longer than {limit:?}"),
        None if status.success() => {
            let line = output.last_line().ok_or_else(|| "its last line is over 1 MiB".to_owned());
            match line
                .and_then(|line| result::read(&line, &run.study.objectives, &trial.parameters))
            {
                Ok(fields) if fields["state"] == "abandoned" => {
                    return Ok(Ending::Interrupted("it printed that it gave up".to_owned()));
                }
                Ok(fields) => return Ok(Ending::Worked(fields)),
                Err(cause) => cause,
            }
        }
        None => {
            // A batch system signals all processes at once, and the program may be the first to go.
            if is_interrupted {
                std::thread::sleep(4 * POLL);
            }
            if run.stopping.load(Relaxed) {
                return Ok(Ending::Cancelled);
            }
            format!("it ended with {status}")
        }
    };
    let said = Some(errors.text()).filter(|text| !text.trim().is_empty());
    let said = said.or_else(|| output.last_line().filter(|line| line.len() < ERRORS));
    let said = said.filter(|said| !cause.contains(said.as_str())).unwrap_or_default();
    let reason = format!("{cause}\n{said}").trim_end().to_owned();
    let is_misuse = status.code().is_some_and(|code| MISUSE.contains(&code));
    Ok(if is_interrupted {
        Ending::Interrupted(reason)
    } else {
        Ending::Failed { reason, is_misuse }
    })
}

/// Why the run ended a program. What it prints after that may be half a result, and is not read.
enum Cut {
    Stopping,
    Timeout(Duration),
}

fn wait(
    run: &Run,
    child: &mut Child,
    closed: &Receiver<()>,
) -> io::Result<(ExitStatus, Option<Cut>)> {
    let (start, mut cut, mut pause) = (Instant::now(), None, Duration::from_micros(100));
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok((status, cut.map(|(cut, _)| cut)));
        }
        if let Some((_, asked)) = &cut {
            if Instant::now() > *asked + GRACE {
                guard::signal(child.id(), Signal::Kill);
                child.kill()?;
            }
        } else {
            let late = run.timeout.filter(|&limit| start.elapsed() > limit).map(Cut::Timeout);
            if let Some(why) = run.stopping.load(Relaxed).then_some(Cut::Stopping).or(late) {
                guard::signal(child.id(), Signal::Terminate);
                cut = Some((why, Instant::now()));
            }
        }
        // Closed pipes nearly always mean that the exit is a moment away.
        if closed.recv_timeout(POLL) == Err(RecvTimeoutError::Disconnected) {
            std::thread::sleep(pause);
            pause = POLL.min(2 * pause);
        }
    }
}

/// The last bytes that have come through a pipe.
struct Tail {
    bytes: Mutex<VecDeque<u8>>,
    limit: usize,
}

impl Tail {
    /// Drops `open` when the pipe closes.
    fn follow(
        run: &Arc<Run>,
        mut pipe: impl Read + Send + 'static,
        limit: usize,
        open: mpsc::Sender<()>,
    ) -> Arc<Self> {
        let tail = Arc::new(Self { bytes: Mutex::default(), limit });
        let (run, kept) = (run.clone(), tail.clone());
        std::thread::spawn(move || {
            let mut buffer = [0; 1 << 16];
            loop {
                let chunk = match pipe.read(&mut buffer) {
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                    Ok(0) | Err(_) => break drop(open),
                    Ok(length) => &buffer[..length],
                };
                let mut bytes = kept.bytes.lock().unwrap_or_else(PoisonError::into_inner);
                bytes.extend(chunk);
                let excess = bytes.len().saturating_sub(limit);
                bytes.drain(..excess);
                drop(bytes);
                if run.verbose {
                    run.display.pass_on(chunk);
                }
            }
        });
        tail
    }

    fn text(&self) -> String {
        let mut bytes = self.bytes.lock().unwrap_or_else(PoisonError::into_inner);
        String::from_utf8_lossy(bytes.make_contiguous()).into_owned()
    }

    /// The last line that is not blank. `None` if its start has been dropped.
    fn last_line(&self) -> Option<String> {
        let text = self.text();
        match text.trim_end().rsplit_once(['\n', '\r']) {
            Some((_, line)) => Some(line.to_owned()),
            None => (text.len() < self.limit).then(|| text.trim_end().to_owned()),
        }
    }
}
