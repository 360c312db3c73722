//! Every point of a random space with random rules is legal, by a check that reads only the printed JSON.
//! The rules are made to hold at one point, so no space may be refused.

use asktell_core::{Ask, Call, Design, History, Outcome, Problem, WarmStart, suggest};
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::*;

type Check = Box<dyn Fn(&Settings) -> bool>;
type Formula = Box<dyn Fn(&Settings) -> f64>;

fn number(settings: &Settings, name: &str) -> f64 {
    settings.get(name).map_or(0.0, |value| value.as_f64().unwrap())
}

fn parameter(index: usize, earlier: &[Value], rng: &mut Rng) -> Value {
    let (min, step) =
        (*[0.0, 0.0, 0.5, 2.0, -3.0].choose(rng).unwrap(), *[0.1, 0.25, 0.5].choose(rng).unwrap());
    let max = min + f64::from(rng.random_range(1..12));
    // The first is always a plain number, so that there is something to write rules about.
    let mut parameter = match rng.random_range(0..if index == 0 { 3 } else { 7 }) {
        0 | 3 => json!({"type": "float", "min": min, "max": max}),
        1 | 4 => json!({"type": "float", "min": min, "max": max, "step": step}),
        2 => json!({"type": "int", "min": f64::ceil(min), "max": max.ceil()}),
        5 => json!({"type": "ordinal", "values": [0.5, 1, 2, 4, 8]}),
        _ => json!({"type": "categorical", "values": ["a", "b", "c"]}),
    };
    parameter["name"] = json!(format!("p{index}"));
    if parameter["min"].as_f64() > Some(0.0) {
        parameter["allow_zero"] = json!(rng.random_bool(0.5));
        parameter["scale"] = json!(if rng.random_bool(0.3) { "log" } else { "linear" });
    } else if max - min > 1.0 && parameter["min"].is_number() && rng.random_bool(0.3) {
        parameter["periodic"] = json!(true);
    }
    if let Some(parent) =
        earlier.choose(rng).filter(|parent| parent["values"].is_array() && rng.random_bool(0.7))
    {
        parameter["when"] =
            json!({parent["name"].as_str().unwrap(): parent["values"].as_array().unwrap()[..2]});
    }
    parameter
}

fn fits(parameter: &Value, settings: &Settings) -> bool {
    let is_listed = |list: &Value, value: Option<&Value>| {
        value.is_some_and(|value| list.as_array().unwrap().contains(value))
    };
    let active = parameter["when"]
        .as_object()
        .is_none_or(|when| when.iter().all(|(name, list)| is_listed(list, settings.get(name))));
    let Some(value) = settings.get(parameter["name"].as_str().unwrap()) else { return !active };
    if parameter["values"].is_array() {
        return active && is_listed(&parameter["values"], Some(value));
    }
    let (x, min, max) = (
        value.as_f64().unwrap(),
        parameter["min"].as_f64().unwrap(),
        parameter["max"].as_f64().unwrap(),
    );
    let on_step = parameter["step"].as_f64().is_none_or(|step| {
        let steps = (x - min) / step;
        (steps - steps.round()).abs() < 1e-9 && value.to_string().len() <= 5
    });
    let within =
        ((min..=max).contains(&x) && on_step) || (x == 0.0 && parameter["allow_zero"] == true);
    active && within && (parameter["type"] == "int") == value.is_i64()
}

fn formula(parameters: &[Value], rng: &mut Rng) -> (String, Formula) {
    let numeric = parameters.iter().filter(|parameter| parameter["type"] != "categorical");
    let numeric: Vec<String> =
        numeric.map(|parameter| parameter["name"].as_str().unwrap().to_owned()).collect();
    let count = rng.random_range(2..6);
    let names: Vec<String> = numeric.sample(rng, count).cloned().collect();
    let (a, b) = (names[0].clone(), names[names.len() - 1].clone());
    match rng.random_range(0..8) {
        0..=2 => {
            (names.join(" + "), Box::new(move |s| names.iter().map(|name| number(s, name)).sum()))
        }
        3 => {
            let terms: Vec<(f64, String)> = names
                .into_iter()
                .map(|name| (*[-1.0, 0.5, 2.0, 3.0].choose(rng).unwrap(), name))
                .collect();
            let text = terms
                .iter()
                .map(|(factor, name)| format!("{factor} * {name}"))
                .collect::<Vec<_>>()
                .join(" + ");
            (
                text,
                Box::new(move |s| {
                    terms.iter().map(|(factor, name)| factor * number(s, name)).sum()
                }),
            )
        }
        4 | 5 => (
            format!("nonzero({})", names.join(", ")),
            Box::new(move |s| names.iter().filter(|name| number(s, name) != 0.0).count() as f64),
        ),
        6 => (format!("{a} * {b}"), Box::new(move |s| number(s, &a) * number(s, &b))),
        _ => (
            format!("{a}^2 + abs({b})"),
            Box::new(move |s| number(s, &a).powi(2) + number(s, &b).abs()),
        ),
    }
}

/// A rule that holds at `witness`.
fn rule(parameters: &[Value], witness: &Settings, rng: &mut Rng) -> (String, Check) {
    let (text, formula) = formula(parameters, rng);
    let at = formula(witness);
    let (text, check): (String, Check) = match rng.random_range(0..7) {
        0 | 1 => (format!("{text} == {at}"), Box::new(move |s| (formula(s) - at).abs() <= 1e-9)),
        2 | 3 => {
            (format!("{text} <= {}", at.ceil()), Box::new(move |s| formula(s) <= at.ceil() + 1e-9))
        }
        4 => (
            format!("{text} >= {}", at.floor()),
            Box::new(move |s| formula(s) >= at.floor() - 1e-9),
        ),
        5 => (format!("not {text} >= {}", at + 1.0), Box::new(move |s| formula(s) < at + 1.0)),
        _ => (format!("{text} != {}", at + 1.0), Box::new(move |s| formula(s) != at + 1.0)),
    };
    match parameters.choose(rng).unwrap() {
        other if other["type"] == "categorical" => {
            let name = other["name"].as_str().unwrap().to_owned();
            (
                format!("{name} == 'b' or {text}"),
                Box::new(move |s| s.get(&name).is_some_and(|value| value == "b") || check(s)),
            )
        }
        _ if rng.random_bool(0.15) => {
            (format!("{text} or p0 == 0"), Box::new(move |s| check(s) || number(s, "p0") == 0.0))
        }
        _ => (text, check),
    }
}

struct Case {
    parameters: Vec<Value>,
    rules: Vec<String>,
    checks: Vec<Check>,
    witness: Settings,
}

impl Case {
    fn new(rng: &mut Rng) -> Case {
        let mut parameters = Vec::new();
        (0..rng.random_range(2..9))
            .for_each(|index| parameters.push(parameter(index, &parameters, rng)));
        let free = space(json!(parameters), &[]);
        let witness = free.write(&whole(&free).sample(rng, 1)[0]);
        let (rules, checks) =
            (0..rng.random_range(0..5)).map(|_| rule(&parameters, &witness, rng)).unzip();
        Case { parameters, rules, checks, witness }
    }

    fn definition(&self) -> Value {
        json!({"parameters": self.parameters, "constraints": self.rules, "objectives": [{"name": "y", "goal": "maximize"}]})
    }

    fn problem(&self) -> Problem {
        let problem = Problem::new(&serde_json::from_value(self.definition()).unwrap());
        problem.unwrap_or_else(|fault| {
            panic!("{fault}\n{}\n{}", self.definition(), json!(self.witness))
        })
    }

    #[track_caller]
    fn assert_legal(&self, space: &Space, points: &[Point]) {
        for point in points {
            let printed = json!(space.write(point)).to_string();
            let settings: Settings = serde_json::from_str(&printed).unwrap();
            let legal = self.parameters.iter().all(|parameter| fits(parameter, &settings))
                && self.checks.iter().all(|check| check(&settings));
            assert!(legal, "{printed} in {}", self.definition());
            assert_eq!(space.read(&settings), Ok((point.clone(), vec![])), "{}", self.definition());
        }
    }
}

#[test]
fn every_point_of_a_region_is_legal() {
    let (mut snaps, mut snapped) = (0, 0);
    for seed in 0..400 * fuzz::rounds() {
        let rng = &mut rng(seed);
        let case = Case::new(rng);
        let problem = case.problem();
        let space = problem.space();
        let (name, value) =
            case.witness.iter().nth(rng.random_range(0..case.witness.len())).unwrap();
        let (all, like) = (whole(space), whole(space).sample(rng, 1).remove(0));
        let fixed = restricted(space, json!({name: value}), &[]);
        let fixed = fixed.unwrap_or_else(|fault| {
            panic!("{fault}\n{}\n{}", case.definition(), json!(case.witness))
        });
        for region in [&all, &fixed, &all.holding(&[rng.random_range(0..space.len())], &like)] {
            let check = |points: &[Point]| {
                case.assert_legal(space, points);
                assert!(
                    points.iter().all(|point| region.contains(point)),
                    "{points:?} in {}",
                    case.definition()
                );
            };
            let points = region.sample(rng, 20);
            assert_eq!(points.len(), 20);
            check(&points);
            check(&region.design(
                [Design::Sobol, Design::LatinHypercube][seed as usize % 2],
                seed,
                0,
                6,
                6,
            ));
            check(&[region.centre(rng).unwrap()]);
            check(&region.neighbours(&points[0], rng));
            if let Some(listed) = region.enumerate(300) {
                check(&listed);
                let near = |a: &Point, b: &Point| {
                    a.values()
                        .iter()
                        .zip(b.values())
                        .all(|(a, b)| (a.is_nan() && b.is_nan()) || (a - b).abs() < 1e-9)
                };
                assert!(
                    points.iter().all(|point| listed.iter().any(|other| near(point, other))),
                    "{}",
                    case.definition()
                );
            }
            for point in &points[..8] {
                let mut moved = features(space, point);
                moved
                    .iter_mut()
                    .zip(space.columns())
                    .filter(|(_, column)| !column.categorical)
                    .for_each(|(x, _)| *x += rng.random_range(-0.3..0.3));
                let near = region.snap(&moved, rng);
                check(near.as_slice());
                (snaps, snapped) = (snaps + 1, snapped + usize::from(near.is_some()));
            }
            let mut hill =
                Hill(space.columns().iter().map(|_| rng.random_range(-0.2..1.2)).collect());
            let (end, height) = region.ascend(&points[1], &mut hill, &ascent(&[0.6; 16]), rng);
            let mut heights = [0.0; 2];
            hill.values(
                &[features(space, &points[1]), features(space, &end)].concat(),
                &mut heights,
            );
            assert!(heights[0] <= heights[1] && heights[1] == height);
            check(&[end]);
        }
    }
    assert!(snapped * 100 >= snaps * 98, "{snapped} of {snaps} snaps found a point");
}

#[test]
fn every_suggestion_is_legal() {
    for seed in 0..40 * fuzz::rounds() {
        let case = Case::new(&mut rng(!seed));
        let problem = case.problem();
        let (mut history, mut memory, mut serial) =
            (History::new(&problem), WarmStart::default(), 0);
        for round in 0..5 {
            let call = Call {
                serial,
                attempt: 0,
                issued: serial,
                also_pending: &[],
                models: &Default::default(),
                out_of_time: &|| false,
            };
            let shared = if round == 4 { vec!["p0".to_owned()] } else { vec![] };
            let batch = suggest(
                &problem,
                &history,
                &mut memory,
                &[Ask { count: 4, shared, ..Ask::default() }],
                &call,
            );
            let points: Vec<Point> = batch
                .into_iter()
                .flat_map(Result::unwrap)
                .map(|suggestion| suggestion.point)
                .collect();
            assert!(round > 0 || !points.is_empty());
            case.assert_legal(problem.space(), &points);
            for point in points {
                serial += 1;
                let values = vec![features(problem.space(), &point).iter().sum()];
                history.set(&problem, serial, point, Outcome::Completed { values, stderr: vec![] });
            }
        }
    }
}
