//! The `run` command: whole studies on several threads, one record each.

use std::fs::File;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::time::Instant;

use crate::arguments::Arguments;
use crate::baseline::Baseline;
use crate::draw::Draw;
use crate::problems::{self, Entry, SLOW_GROUP};
use crate::record::Record;
use crate::study::{Method, Study};

pub fn command(words: &[String]) -> Result<(), String> {
    let options =
        ["groups", "only", "seeds", "first-seed", "threads", "strategy", "constants", "data"];
    let arguments = Arguments::parse(words, &options, &["trace"])?;
    let [path] = arguments.files.as_slice() else { return Err("run takes one output file".into()) };
    let (entries, method, trace) =
        (chosen(&arguments)?, arguments.method()?, arguments.has("trace"));
    let jobs = jobs(&arguments, &entries)?;
    let mut file = File::create(path).map_err(|error| format!("{path}: {error}"))?;
    in_parallel(
        &arguments,
        &jobs,
        |&(entry, seed)| run(entry, seed, &method, trace),
        |record| file.write_all((serde_json::to_string(&record)? + "\n").as_bytes()),
    )
}

/// A problem and a seed.
pub type Job<'a> = (&'a Entry, u64);

pub fn jobs<'a>(arguments: &Arguments, entries: &'a [Entry]) -> Result<Vec<Job<'a>>, String> {
    let (first, seeds) = (arguments.number("first-seed", 0)?, arguments.number("seeds", 3)?);
    let of_seed = |seed: usize| entries.iter().map(move |entry| (entry, seed as u64));
    Ok((first..first + seeds).flat_map(of_seed).collect())
}

/// Hands each job's result to `take` as it comes.
pub fn in_parallel<T: Send>(
    arguments: &Arguments,
    jobs: &[Job],
    work: impl Fn(&Job) -> Result<T, String> + Sync,
    mut take: impl FnMut(T) -> std::io::Result<()>,
) -> Result<(), String> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let threads = arguments.number("threads", cores)?.max(1);
    let (started, next) = (Instant::now(), AtomicUsize::new(0));
    let worker = |results: mpsc::Sender<_>| {
        while let Some(job @ (entry, seed)) = jobs.get(next.fetch_add(1, Ordering::Relaxed)) {
            let result = catch_unwind(AssertUnwindSafe(|| work(job)));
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
            scope.spawn(|| worker(sender));
        }
        for result in results {
            match result {
                Ok(result) => take(result)?,
                Err(error) => {
                    eprintln!("{error}");
                    failures += 1;
                }
            }
        }
        Ok(())
    })
    .map_err(|error: std::io::Error| format!("cannot write: {error}"))?;
    eprintln!("{} jobs in {:.1} s", jobs.len(), started.elapsed().as_secs_f64());
    if failures > 0 { Err(format!("{failures} jobs failed")) } else { Ok(()) }
}

/// The named groups and the named problems, or else all but the slow group.
pub fn chosen(arguments: &Arguments) -> Result<Vec<Entry>, String> {
    let mut entries = problems::catalogue();
    if let Some(folder) = arguments.text("data") {
        entries.extend(problems::real::entries(folder.as_ref())?);
    }
    let groups = arguments.list("groups", entries.iter().map(|entry| entry.group.as_str()))?;
    let names = arguments.list("only", entries.iter().map(|entry| entry.name.as_str()))?;
    if groups.is_empty() && names.is_empty() {
        entries.retain(|entry| entry.group != SLOW_GROUP);
    } else {
        entries.retain(|entry| {
            groups.contains(&entry.group.as_str()) || names.contains(&entry.name.as_str())
        });
    }
    Ok(entries)
}

pub fn run(entry: &Entry, seed: u64, method: &Method, trace: bool) -> Result<Record, String> {
    let task = entry.task(seed);
    let stream = |purpose: &str| Draw::new(&format!("{} {purpose}", entry.name), seed);
    let baseline =
        task.baseline.unwrap_or_else(|| Baseline::new(&task, &mut stream("random search")));
    // A design of its own for each problem, or one lucky design would move a whole pass.
    let mut study = Study::new(&task, stream("study").below(1 << 31) as u64, method)?;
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
        group: entry.group.clone(),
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
