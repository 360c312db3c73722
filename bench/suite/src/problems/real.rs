//! Problems on real data. The scripts in `../../real` read the files and stand in for the experiments.

use std::cell::RefCell;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde::Deserialize;

use super::Entry;
use crate::axis::Axis;
use crate::baseline::Baseline;
use crate::task::Task;

/// The group whose data sets and tasks are in no other, and which `tune` never sees.
pub const HELD_OUT: &str = "held-out";
const SCRIPTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/real");
const CACHE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target");

#[derive(Deserialize)]
struct Form {
    group: String,
    name: String,
    budget: usize,
    batch: usize,
    workers: usize,
    instances: Vec<Instance>,
}

/// One slice, target or task of a form. Most fields are those of a [`Task`].
#[derive(Deserialize)]
struct Instance {
    axes: Vec<Axis>,
    is_blend: bool,
    candidates: Vec<Vec<f64>>,
    reference: Vec<f64>,
    /// The most that each constrained result may be.
    limits: Vec<f64>,
    noise: f64,
    optimum: f64,
    baseline: Baseline,
}

pub fn entries(folder: &Path) -> Result<Vec<Entry>, String> {
    let entry = |form: Form| {
        let (group, name, folder) = (form.group.clone(), form.name.clone(), folder.to_owned());
        Entry {
            is_real: true,
            ..Entry::new(&group, &name, move |draw| form.task(&folder, draw.seed))
        }
    };
    let forms = forms(folder).map_err(|error| format!("the problems on real data: {error}"))?;
    Ok(forms.into_iter().map(entry).collect())
}

fn script(folder: &Path) -> Command {
    let mut command = Command::new("python3");
    command.arg(Path::new(SCRIPTS).join("serve.py")).arg(folder).env("OMP_NUM_THREADS", "1");
    command
}

/// Finding the optima takes a minute, so they are kept until a script changes.
fn forms(folder: &Path) -> std::io::Result<Vec<Form>> {
    let mut hasher = DefaultHasher::new();
    let mut scripts = std::fs::read_dir(SCRIPTS)?
        .map(|entry| Ok(entry?.path()))
        .collect::<std::io::Result<Vec<_>>>()?;
    scripts.sort();
    for script in scripts.iter().filter(|path| path.is_file()) {
        (folder, std::fs::read(script)?).hash(&mut hasher);
    }
    let cache = PathBuf::from(CACHE).join(format!("real-problems-{:x}.json", hasher.finish()));
    if !cache.exists() {
        let output = script(folder).arg("describe").stderr(Stdio::inherit()).output()?;
        if !output.status.success() {
            return Err(std::io::Error::other("the script failed; see bench/README.md"));
        }
        std::fs::create_dir_all(CACHE)?;
        std::fs::write(&cache, output.stdout)?;
    }
    Ok(serde_json::from_slice(&std::fs::read(cache)?)?)
}

impl Form {
    fn task(&self, folder: &Path, seed: u64) -> Task {
        let number = seed as usize % self.instances.len();
        let instance = &self.instances[number];
        let (folder, limits) = (folder.to_owned(), instance.limits.clone());
        let label = format!("{} {number}", self.name);
        let evaluate = move |x: &[f64]| {
            let mut values = results(&folder, &label, x);
            let constrained = values.iter_mut().rev().zip(limits.iter().rev());
            constrained.for_each(|(value, limit)| *value -= limit);
            values
        };
        Task {
            optimum: instance.optimum,
            constraints: instance.limits.len(),
            reference: instance.reference.clone(),
            total: instance.is_blend.then_some(1.0),
            candidates: instance.candidates.clone(),
            noise: instance.noise,
            batch: self.batch,
            workers: self.workers,
            baseline: Some(instance.baseline),
            ..Task::new(instance.axes.clone(), self.budget, evaluate)
        }
    }
}

/// Asks this thread's own script, which ends when its input closes.
fn results(folder: &Path, label: &str, x: &[f64]) -> Vec<f64> {
    thread_local!(static SCRIPT: RefCell<Option<Child>> = const { RefCell::new(None) });
    let start = || script(folder).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    SCRIPT.with_borrow_mut(|child| {
        let child = child.get_or_insert_with(|| start().expect("python3 starts"));
        let (Some(input), Some(output)) = (&mut child.stdin, &mut child.stdout) else {
            unreachable!("both are piped")
        };
        let settings: String = x.iter().map(|value| format!(" {value}")).collect();
        input.write_all(format!("{label}{settings}\n").as_bytes()).expect("the script listens");
        let line = BufReader::new(output).lines().next().and_then(Result::ok);
        let line = line.expect("the script answers");
        line.split(' ').map(|word| word.parse().expect("a result is a number")).collect()
    })
}
