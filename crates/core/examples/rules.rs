//! Times the search inside large rule sets: `cargo run --release -p asktell-core --example rules`.

use std::time::Instant;

use asktell_core::{Ask, Call, Design, History, Outcome, Problem, Rng, WarmStart, suggest};
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

/// The shortest of three runs, in milliseconds.
fn time<T>(mut work: impl FnMut() -> T) -> f64 {
    let runs = (0..3).map(|_| {
        let start = Instant::now();
        std::hint::black_box(work());
        start.elapsed().as_secs_f64() * 1e3
    });
    runs.fold(f64::INFINITY, f64::min)
}

fn measure(name: &str, count: usize, fields: Value, rules: Vec<String>, batch: usize) {
    let mut parameters = vec![fields; count];
    parameters
        .iter_mut()
        .enumerate()
        .for_each(|(index, parameter)| parameter["name"] = json!(format!("x{index}")));
    let definition = json!({"parameters": parameters, "constraints": rules, "objectives": [{"name": "y", "goal": "maximize"}]});
    let definition = serde_json::from_value(definition).expect("a definition");
    let create = time(|| Problem::new(&definition));
    let Ok(problem) = Problem::new(&definition) else {
        return println!("| {name} | {create:.2}, refused | | | | | |");
    };
    let (space, rng) = (problem.space(), &mut Rng::seed_from_u64(0));
    let region = space.region(&Default::default()).expect("no restriction");

    let mut history = History::new(&problem);
    let mut targets = Vec::new();
    for (id, point) in (1..).zip(region.sample(rng, 50)) {
        let mut features = vec![0.0; count];
        space.encode(&point, &mut features);
        let value =
            features.iter().enumerate().map(|(index, x)| (3.0 * x + index as f64).sin()).sum();
        history.set(
            &problem,
            id,
            point,
            Outcome::Completed { values: vec![value], stderr: vec![] },
        );
        targets.push(features.iter().map(|x| x + rng.random_range(-0.1..0.1)).collect::<Vec<_>>());
    }
    let design = time(|| region.design(Design::Sobol, 0, 0, 10, 10)) * 100.0;
    let sample = time(|| region.sample(rng, 200)) * 5.0;
    let snap = time(|| targets.iter().filter_map(|target| region.snap(target, rng)).count()) * 20.0;
    let call = Call {
        serial: 50,
        attempt: 0,
        issued: 50,
        also_pending: &[],
        models: &Default::default(),
        out_of_time: &|| false,
    };
    let ask = time(|| {
        suggest(
            &problem,
            &history,
            &mut WarmStart::default(),
            &[Ask { count: batch, ..Ask::default() }],
            &call,
        )
    });
    println!(
        "| {name} | {create:.2} | {design:.1} | {sample:.1} | {snap:.1} | {batch} | {ask:.0} |"
    );
}

fn main() {
    let joined = |count: usize, between: &str| {
        (0..count).map(|index| format!("x{index}")).collect::<Vec<_>>().join(between)
    };
    let total = |count: usize, total: u32| format!("{} == {total}", joined(count, "+"));
    let unit = || json!({"type": "float", "min": 0, "max": 1});
    let halves = || json!({"type": "float", "min": 0, "max": 100, "step": 0.5});
    let four_used = || format!("nonzero({}) <= 4", joined(50, ","));
    println!(
        "| Space | Create, ms | Design point, µs | Sample, µs | Snap, µs | Batch | Ask after 50 results, ms |"
    );
    println!("|---|---|---|---|---|---|---|");
    measure("5 floats, no rule", 5, unit(), vec![], 96);
    measure("5-part mixture in steps of 0.5", 5, halves(), vec![total(5, 100)], 96);
    measure(
        "10 of 20 levels with a sum",
        10,
        json!({"type": "int", "min": 1, "max": 20}),
        vec![total(10, 60)],
        96,
    );
    measure("50-part mixture, 4 used", 50, unit(), vec![total(50, 1), four_used()], 96);
    measure(
        "50-part mixture in steps, 4 used",
        50,
        halves(),
        vec![total(50, 100), four_used()],
        96,
    );
    measure(
        "8 floats, two equalities",
        8,
        unit(),
        vec![total(8, 1), "x0 + 2*x1 + 3*x2 + 5*x3 == 1".into()],
        96,
    );
    measure("6 floats on a sphere", 6, unit(), vec![format!("{}^2 == 1", joined(6, "^2+"))], 96);
    measure("20 floats in order", 20, unit(), vec![joined(20, "<=")], 8);
    measure("2,000 floats, no rule", 2000, unit(), vec![], 1);
    measure("2,000-part mixture", 2000, unit(), vec![total(2000, 1)], 1);
    let rng = &mut Rng::seed_from_u64(0);
    let mut limits = |count: usize, terms: usize, rules: usize| -> Vec<String> {
        let term =
            |rng: &mut Rng| format!("{}*x{}", rng.random_range(-9..10), rng.random_range(0..count));
        (0..rules)
            .map(|_| {
                format!("{} <= 3", (0..terms).map(|_| term(rng)).collect::<Vec<_>>().join("+"))
            })
            .collect()
    };
    measure("100 floats, 1,000 rules of 10 terms", 100, unit(), limits(100, 10, 1000), 1);
    measure("2,000 floats, 100 rules of 1,000 terms", 2000, unit(), limits(2000, 1000, 100), 1);
    let impossible = |mut rules: Vec<String>, last: &str| {
        rules[0] = last.to_owned();
        rules
    };
    measure(
        "100 floats, 1,000 rules in conflict",
        100,
        unit(),
        impossible(limits(100, 10, 1000), &total(100, 90)),
        1,
    );
    measure(
        "2,000 floats, 100 rules in conflict",
        2000,
        unit(),
        impossible(limits(2000, 1000, 100), &total(2000, 1990)),
        1,
    );
    measure(
        "30 floats, 200 rules, one nonlinear conflict",
        30,
        unit(),
        impossible(limits(30, 5, 200), "x0 * x1 >= 2"),
        1,
    );
    measure(
        "50 stepped parts that miss their total",
        50,
        json!({"type": "float", "min": 0, "max": 9, "step": 0.3}),
        vec![total(50, 100)],
        1,
    );
    measure(
        "15 categoricals of 6 levels",
        15,
        json!({"type": "categorical", "values": [1, 2, 3, 4, 5, 6]}),
        vec![],
        1,
    );
    let pairs = (0..1000).map(|pair| format!("x{} + x{} == 1", 2 * pair, 2 * pair + 1));
    measure("2,000 floats, 1,000 rules", 2000, unit(), pairs.collect(), 1);
}
