//! `asktell run`: tuning any program.
//!
//! The [`scheduler`] decides what happens next, and everything that can block reports to it from a
//! thread of its own: a [`program`], an ask, a [`check`], a [`delivery`].

mod braces;
mod check;
mod delivery;
mod display;
mod environment;
pub mod guard;
mod interruption;
mod leases;
mod outbox;
mod program;
mod result;
mod scheduler;
mod signals;
mod suspects;
mod template;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::Context;
use asktell_server::api::Study;
use serde_json::{Map, Value};

use crate::client::{Client, study_name};
use crate::show;
use crate::target::{Purpose, Target};
use display::Display;
use guard::Guard;
use leases::Leases;
use outbox::Outbox;
use template::Template;

const DEFAULT_LEASE: Duration = Duration::from_secs(60);
/// The fields that `--update` puts back to their defaults when the file leaves them out.
const RESETTABLE: [&str; 7] = [
    "constraints",
    "outcome_constraints",
    "budget",
    "seed",
    "lease_seconds",
    "early_stopping",
    "strategy",
];

#[derive(clap::Args)]
#[command(after_help = "Example:\n  asktell run study.json --jobs 2 -- python train.py --lr {lr}")]
pub struct Options {
    /// A JSON file that defines the study. If the study exists, the run continues it.
    #[arg(value_name = "STUDY.json")]
    file: PathBuf,
    /// How many trials to run at once.
    #[arg(short, long, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1000))]
    jobs: u16,
    /// Edit the study to match the file, such as after raising its budget.
    #[arg(long)]
    update: bool,
    /// Fail a trial that takes longer than this.
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// After this many failures in a row, check the command and the machine, and if they are at
    /// fault, stop and give the trials back. 0 believes every failure.
    #[arg(long, value_name = "N", default_value_t = 5)]
    early_failures: usize,
    /// How soon the trials of a run that dies are given back [default: the study's, or 60]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    lease: Option<Duration>,
    /// A label for this run's trials.
    #[arg(long, value_name = "NAME")]
    worker: Option<String>,
    /// Copy the program's output to standard error.
    #[arg(short, long)]
    verbose: bool,
    /// Print the best trials as JSON.
    #[arg(long)]
    json: bool,
    /// The program and its arguments. Each {name} becomes that parameter's value.
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<String>,
    #[command(flatten)]
    target: Target,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let number = text.parse::<f64>().ok().filter(|number| (0.001..=1e8).contains(number));
    number.map(Duration::from_secs_f64).ok_or("expected seconds, from 0.001 to 100000000")
}

/// The error of a run that a signal ended.
#[derive(Debug)]
pub struct Interrupted;

impl std::error::Error for Interrupted {}

impl std::fmt::Display for Interrupted {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("interrupted; the same command resumes the study")
    }
}

/// What all threads of a run share.
struct Run {
    /// Never gives up on a server that is away.
    client: Client,
    study: Study,
    template: Template,
    jobs: usize,
    early_failures: usize,
    timeout: Option<Duration>,
    verbose: bool,
    worker: Option<String>,
    leases: Arc<Leases>,
    outbox: Outbox,
    guard: Guard,
    display: Arc<Display>,
    stopping: AtomicBool,
}

impl Run {
    /// A route under the study's.
    fn path(&self, route: &str) -> String {
        format!("/studies/{}{route}", self.study.name)
    }
}

pub fn run(options: Options) -> anyhow::Result<()> {
    let file = &options.file;
    let definition = std::fs::read(file).with_context(|| format!("cannot read {file:?}"))?;
    let connection = options.target.connect(Purpose::Write)?;
    let client = &connection.client;
    let study = open_study(client, &definition, options.update)
        .with_context(|| format!("cannot open the study of {file:?}"))?;

    let template = Template::new(&options.command, &study.parameters)?;
    let display = Display::start(client.clone(), &study);
    display.say(&format!("Study {} in {}", study.name, connection.place));
    let lease = options.lease.or(study.lease_seconds.map(Duration::from_secs_f64));
    let lease = lease.unwrap_or(DEFAULT_LEASE);
    let on_outage = display.clone();
    let run = Arc::new(Run {
        client: client.persistent(move |failure| on_outage.outage(failure)),
        template,
        jobs: options.jobs.into(),
        early_failures: options.early_failures,
        timeout: options.timeout,
        verbose: options.verbose,
        worker: options.worker,
        leases: Leases::start(client.clone(), display.clone(), &study.name, lease),
        outbox: Outbox::new(&study),
        guard: Guard::start().context("cannot start the process that guards against orphans")?,
        display,
        stopping: AtomicBool::new(false),
        study,
    });
    let ending = scheduler::schedule(&run);
    run.guard.dismiss();
    run.display.finish();
    run.outbox.report_unsent(&run.display);

    let (name, json) = (run.study.name.clone(), options.json);
    let best = match &ending {
        Ok(()) => Some(show::describe_best(client, &name, json)?),
        Err(error) if error.is::<Interrupted>() => best_in_a_hurry(client.clone(), name, json),
        Err(_) => None,
    };
    show::print(&best.unwrap_or_default())?;
    ending
}

/// Creates the study, or joins it.
fn open_study(client: &Client, definition: &[u8], update: bool) -> anyhow::Result<Study> {
    if update && let Some(study) = update_study(client, definition)? {
        return Ok(study);
    }
    client.post("/studies", definition).map_err(|failure| match failure.code.as_str() {
        "definition_conflict" => anyhow::anyhow!("{failure} with --update"),
        _ => failure.into(),
    })
}

/// `None` if there is no such study yet.
fn update_study(client: &Client, definition: &[u8]) -> anyhow::Result<Option<Study>> {
    let text = definition.strip_prefix("\u{feff}".as_bytes()).unwrap_or(definition);
    let mut fields: Map<String, Value> =
        serde_json::from_slice(text).context("it is not a JSON object")?;
    // An edit keeps a field that it does not name, and resets one that is null.
    for field in RESETTABLE {
        fields.entry(field).or_insert(Value::Null);
    }
    let name = fields.get("name").and_then(Value::as_str).unwrap_or_default();
    let path = format!("/studies/{}", study_name(name).map_err(anyhow::Error::msg)?);
    match client.patch(&path, &serde_json::to_vec(&fields)?) {
        Err(failure) if failure.code == "not_found" => Ok(None),
        edited => Ok(Some(edited?)),
    }
}

/// The best so far, if it comes at once: the user is waiting for the run to end.
fn best_in_a_hurry(client: Client, name: String, json: bool) -> Option<String> {
    let (sender, receiver) = std::sync::mpsc::channel();
    std::thread::spawn(move || sender.send(show::describe_best(&client, &name, json)).ok());
    receiver.recv_timeout(Duration::from_secs(2)).ok()?.ok()
}
