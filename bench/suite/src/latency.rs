//! The `time` command: one tell and one ask on a study that already holds many results.

use std::time::Instant;

use crate::arguments::Arguments;
use crate::axis::{Kind, cube};
use crate::draw::{Draw, mean, median, square};
use crate::problems::bbob::Bbob::{Powers, Ridge, Schaffer};
use crate::problems::multi;
use crate::study::{Method, Study};
use crate::task::Task;

const MIXED: [(Kind, usize); 5] = [
    (Kind::Int, 11),
    (Kind::Int, 11),
    (Kind::Category, 5),
    (Kind::Category, 5),
    (Kind::Category, 5),
];

/// A task's budget is the number of results that the study starts with.
type Case = (&'static str, fn(&mut Draw) -> Task);

const CASES: &[Case] = &[
    ("n50-d6", |d| Schaffer.task(6, 50, d)),
    ("n100-d6", |d| Schaffer.task(6, 100, d)),
    ("n200-d10", |d| Schaffer.task(10, 200, d)),
    ("n200-d50", |d| Powers.task(50, 200, d)),
    ("n1000-d10", |d| Schaffer.task(10, 1000, d)),
    ("n100-batch8", |d| Schaffer.task(6, 100, d).batch(8)),
    ("n100-pending32", |d| Schaffer.task(6, 100, d).workers(32)),
    ("n100-mixed", |d| Ridge.task(8, 100, d).discrete(&MIXED, d)),
    ("n100-constrained", |_| Task { constraints: 4, ..Task::new(cube(7, -10.0, 10.0), 100, g9) }),
    ("n100-3objectives", |d| multi::concave(3, 6, 100, d)),
    ("to400-integers", |d| Powers.task(4, 0, d).discrete(&[(Kind::Int, 10); 4], d).workers(8)),
    ("n2000-d10", |d| Schaffer.task(10, 2000, d)),
    ("n10000-d10", |d| Schaffer.task(10, 10_000, d)),
    ("n100000-d10", |d| Schaffer.task(10, 100_000, d)),
];

/// A case that starts empty is timed all the way to this many results.
const WHOLE_STUDY: usize = 400;

fn g9(x: &[f64]) -> Vec<f64> {
    let (a, b, c, d, e, f, g) = (x[0], x[1], x[2], x[3], x[4], x[5], x[6]);
    let first = square(a - 10.0) + 5.0 * square(b - 12.0) + c.powi(4) + 3.0 * square(d - 11.0);
    vec![
        first + 10.0 * e.powi(6) + 7.0 * f * f + g.powi(4) - 4.0 * f * g - 10.0 * f - 8.0 * g,
        2.0 * a * a + 3.0 * b.powi(4) + c + 4.0 * d * d + 5.0 * e - 127.0,
        7.0 * a + 3.0 * b + 10.0 * c * c + d - e - 282.0,
        23.0 * a + b * b + 6.0 * f * f - 8.0 * g - 196.0,
        4.0 * a * a + b * b - 3.0 * a * b + 2.0 * c * c + 5.0 * f - 11.0 * g,
    ]
}

pub fn command(words: &[String]) -> Result<(), String> {
    let arguments = Arguments::parse(words, &["only", "rounds", "strategy"], &[])?;
    if let Some(word) = arguments.files.first() {
        return Err(format!("unexpected {word:?}: name cases with --only"));
    }
    let only = arguments.list("only", CASES.iter().map(|case| case.0))?;
    let (rounds, method) = (arguments.number("rounds", 15)?.max(1), arguments.method()?);
    println!("{:18}{:>11}{:>11}{:>11}{:>11}", "case", "first ms", "median ms", "mean ms", "max ms");
    for (name, build) in CASES.iter().filter(|case| only.is_empty() || only.contains(&case.0)) {
        let draw = &mut Draw::new(name, 0);
        let task = build(draw);
        let rounds = if task.budget == 0 { WHOLE_STUDY } else { rounds };
        let (first, times) =
            measure(&task, rounds, &method, draw).map_err(|error| format!("{name}: {error}"))?;
        let (average, longest) = (mean(&times), times.iter().copied().fold(0.0, f64::max));
        println!("{name:18}{first:11.2}{:11.2}{average:11.2}{longest:11.2}", median(times));
    }
    Ok(())
}

/// Milliseconds for the first ask after loading, and for each round after it.
fn measure(
    task: &Task,
    rounds: usize,
    method: &Method,
    draw: &mut Draw,
) -> Result<(f64, Vec<f64>), String> {
    let mut study = Study::new(task, 0, method)?;
    for _ in 0..task.budget {
        study.load(&task.sample(draw))?;
    }
    let mut pending = study.ask(task.batch.max(task.workers))?;
    let (first, mut times) = (1e3 * study.thinking.as_secs_f64(), Vec::new());
    for _ in 0..rounds {
        let results: Vec<_> =
            pending.drain(..task.batch).map(|trial| ((task.evaluate)(&trial.x), trial)).collect();
        let started = Instant::now();
        for (values, trial) in results {
            study.tell(&trial, values);
        }
        pending.extend(study.ask(task.batch)?);
        times.push(1e3 * started.elapsed().as_secs_f64());
    }
    Ok((first, times))
}
