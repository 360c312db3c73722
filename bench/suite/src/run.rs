//! The `run` command: whole studies on several threads, one record each.

use std::fs::File;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::time::Instant;

use asktell_core::Strategy;

use crate::arguments::Arguments;
use crate::baseline::Baseline;
use crate::draw::Draw;
use crate::problems::{self, Entry, SLOW_GROUP};
use crate::record::Record;
use crate::study::Study;

pub fn command(words: &[String]) -> Result<(), String> {
    let options = ["groups", "only", "seeds", "first-seed", "threads", "strategy", "data"];
    let arguments = Arguments::parse(words, &options, &["trace"])?;
    let [path] = arguments.files.as_slice() else { return Err("run takes one output file".into()) };
    let (entries, strategy, trace) =
        (chosen(&arguments)?, arguments.strategy()?, arguments.has("trace"));
    let (first, seeds) = (arguments.number("first-seed", 0)?, arguments.number("seeds", 3)?);
    let threads = arguments
        .number("threads", std::thread::available_parallelism().map_or(1, usize::from))?
        .max(1);
    let jobs: Vec<_> = (first..first + seeds)
        .flat_map(|seed| entries.iter().map(move |e| (e, seed as u64)))
        .collect();
    let mut file = File::create(path).map_err(|error| format!("{path}: {error}"))?;

    let (started, next) = (Instant::now(), AtomicUsize::new(0));
    let work = |results: mpsc::Sender<_>| {
        while let Some(&(entry, seed)) = jobs.get(next.fetch_add(1, Ordering::Relaxed)) {
            let result = catch_unwind(AssertUnwindSafe(|| run(entry, seed, &strategy, trace)));
            let result = result.unwrap_or_else(|_| Err("panicked".into()));
            if results
                .send(result.map_err(|error| format!("{} seed {seed}: {error}", entry.name)))
                .is_err()
            {
                break;
            }
        }
    };
    let mut failures = 0;
    std::thread::scope(|scope| {
        let (sender, results) = mpsc::channel();
        for sender in std::iter::repeat_n(sender, threads) {
            scope.spawn(|| work(sender));
        }
        for result in results {
            match result {
                Ok(record) => {
                    file.write_all((serde_json::to_string(&record)? + "\n").as_bytes())?
                }
                Err(error) => {
                    eprintln!("{error}");
                    failures += 1;
                }
            }
        }
        Ok(())
    })
    .map_err(|error: std::io::Error| format!("{path}: {error}"))?;
    eprintln!("{} runs in {:.1} s", jobs.len(), started.elapsed().as_secs_f64());
    if failures > 0 { Err(format!("{failures} runs failed")) } else { Ok(()) }
}

/// The named groups and the named problems, or else all but the slow group.
fn chosen(arguments: &Arguments) -> Result<Vec<Entry>, String> {
    let mut entries = problems::catalogue();
    match arguments.text("data") {
        Some(folder) => entries.extend(problems::measured::entries(folder.as_ref())?),
        None if arguments.text("groups").is_some_and(|groups| groups.contains("measured")) => {
            return Err("the group `measured` needs --data FOLDER".into());
        }
        None => {}
    }
    let groups = arguments.list("groups", entries.iter().map(|entry| entry.group))?;
    let names = arguments.list("only", entries.iter().map(|entry| entry.name.as_str()))?;
    if groups.is_empty() && names.is_empty() {
        entries.retain(|entry| entry.group != SLOW_GROUP);
    } else {
        entries
            .retain(|entry| groups.contains(&entry.group) || names.contains(&entry.name.as_str()));
    }
    Ok(entries)
}

fn run(entry: &Entry, seed: u64, strategy: &Strategy, trace: bool) -> Result<Record, String> {
    let task = entry.task(seed);
    let stream = |purpose: &str| Draw::new(&format!("{} {purpose}", entry.name), seed);
    let baseline = Baseline::new(&task, &mut stream("random search"));
    // A design of its own for each problem, or one lucky design would move a whole pass.
    let mut study = Study::new(&task, stream("study").below(1 << 31) as u64, strategy)?;
    let mut draw = stream("experiments");
    let (mut pending, mut results, mut curve) = (Vec::new(), Vec::new(), Vec::new());
    let mut lines = vec![format!(
        "{} seed {seed}: optimum {} at {:.4?}",
        entry.name, task.optimum, task.argmin
    )];
    while results.len() < task.budget {
        let wanted = task.batch.max(task.workers).min(task.budget - results.len()) - pending.len();
        if wanted > 0 && (task.workers > 1 || pending.is_empty()) {
            pending.extend(study.ask(wanted)?);
        }
        let trial = pending.remove(if task.workers > 1 { draw.below(pending.len()) } else { 0 });
        let truth = (task.evaluate)(&trial.x);
        let values = task.measure(&truth, &mut draw);
        results.push(truth);
        let regret = baseline.regret(&task, &results);
        curve.push(regret as f32);
        if trace {
            let shown: Vec<String> = values.iter().map(|value| format!("{value:.4e}")).collect();
            let (id, x, origin) = (trial.id, &trial.x, trial.origin());
            lines.push(format!(
                "{id:4} {x:.4?} {origin} -> [{}] regret {regret:.2e}",
                shown.join(", ")
            ));
        }
        study.tell(&trial, values);
    }
    if trace {
        println!("{}", lines.join("\n"));
    }
    Ok(Record {
        group: entry.group.into(),
        problem: entry.name.clone(),
        seed,
        dimensions: task.axes.len(),
        floor: baseline.floor,
        random: baseline.random,
        asks: study.asks,
        ask_seconds: study.thinking.as_secs_f64(),
        curve,
    })
}
