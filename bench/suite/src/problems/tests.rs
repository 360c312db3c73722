//! Checks each problem's stated optimum against the problem itself.

use std::collections::HashSet;

use super::*;
use crate::baseline::Baseline;

fn instances(seeds: u64, several_objectives: bool) -> impl Iterator<Item = (String, Task)> {
    let instances = move |entry: Entry| {
        (0..seeds).map(move |seed| (format!("{} {seed}", entry.name), entry.task(seed)))
    };
    catalogue()
        .into_iter()
        .flat_map(instances)
        .filter(move |(_, task)| (task.objectives() > 1) == several_objectives)
}

/// A point near `x` at a random scale, or a new one where the space has rules.
fn near(task: &Task, x: &[f64], draw: &mut Draw) -> Vec<f64> {
    let other = task.sample(draw);
    if task.axes.iter().any(|axis| axis.when.is_some()) {
        return other;
    }
    let pull = 10f64.powf(draw.uniform(-3.0, 0.0));
    let blend = |(i, axis): (usize, &crate::axis::Axis)| match axis.kind {
        Int | Ordinal | Category => [x[i], other[i]][usize::from(draw.chance(pull))],
        _ if task.total.is_some() => x[i] + pull * (other[i] - x[i]),
        _ if draw.chance(0.5) => x[i],
        _ => (x[i] + pull * axis.width() * draw.normal()).clamp(axis.min, axis.max),
    };
    task.axes.iter().enumerate().map(blend).collect()
}

#[test]
fn names_are_unique() {
    let entries = catalogue();
    assert_eq!(
        entries.iter().map(|entry| &entry.name).collect::<HashSet<_>>().len(),
        entries.len()
    );
}

#[test]
fn the_optimum_is_reached_and_never_beaten() {
    let mut faults = Vec::new();
    for (name, task) in instances(3, false) {
        let slack = 1e-6 * task.optimum.abs().max(1e-2);
        let values = (task.evaluate)(&task.argmin);
        let outside = task
            .axes
            .iter()
            .zip(&task.argmin)
            .any(|(axis, &v)| v < axis.min - 1e-9 || v > axis.max + 1e-9);
        let reached =
            (values[0] - task.optimum).abs() <= slack && values[1..].iter().all(|&g| g < 1e-5);
        if outside || !reached {
            faults.push(format!("{name}: {values:?} at {:?}, not {}", task.argmin, task.optimum));
        }
        let draw = &mut Draw::new(&name, 0);
        let points = (0..500).flat_map(|_| [task.sample(draw), near(&task, &task.argmin, draw)]);
        let found = task.score(&points.map(|x| (task.evaluate)(&x)).collect::<Vec<_>>());
        if found < task.optimum - slack {
            faults.push(format!("{name}: {found} beats {}", task.optimum));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn evolution_approaches_the_best_hypervolume_from_below() {
    let mut faults = Vec::new();
    for (name, task) in instances(1, true) {
        let (draw, objectives) = (&mut Draw::new(&name, 0), task.objectives());
        let covers = |a: &[f64], b: &[f64]| a[..objectives].iter().zip(b).all(|(a, b)| a <= b);
        let mut front: Vec<(Vec<f64>, Vec<f64>)> = Vec::new();
        for round in 0..[60_000, 6000, 600, 600][objectives - 2] {
            let fresh = front.is_empty() || round % 5 == 0;
            let x = if fresh {
                task.sample(draw)
            } else {
                near(&task, &front[draw.below(front.len())].0, draw)
            };
            let values = (task.evaluate)(&x);
            if task.is_feasible(&values) && !front.iter().any(|(_, other)| covers(other, &values)) {
                front.retain(|(_, other)| !covers(&values, other));
                front.push((x, values));
            }
        }
        let share = task.score(&front.into_iter().map(|(_, values)| values).collect::<Vec<_>>())
            / task.optimum;
        if !(if objectives > 3 { 0.5 } else { 0.9 }..=1.0).contains(&share) {
            faults.push(format!("{name}: {share} of the stated hypervolume"));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn random_search_gives_every_problem_a_scale() {
    for (name, task) in instances(1, false).chain(instances(1, true)) {
        let baseline = Baseline::new(&task, &mut Draw::new(&name, 0));
        assert!(
            baseline.floor > 0.0 && baseline.random > baseline.floor && baseline.random.is_finite(),
            "{name}"
        );
    }
}

#[test]
fn the_seed_alone_decides_the_instance() {
    for entry in catalogue() {
        let probe = |seed| {
            let (task, draw) = (entry.task(seed), &mut Draw::new("probe", 0));
            format!("{:?}", [(); 20].map(|()| (task.evaluate)(&task.sample(draw))))
        };
        let first = probe(0);
        assert_eq!(first, probe(0), "{}", entry.name);
        assert!((1..6).any(|seed| probe(seed) != first), "{}", entry.name);
    }
}
