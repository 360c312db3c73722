mod elsewhere;
mod evidence;

use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use serde_json::json;

use super::*;
use crate::space::{Restriction, squared_distance};
use crate::testing::Study;
use crate::{Outcome, Rng, best};

fn bowl(x: &[f64]) -> f64 {
    -squared_distance(x, &[0.3, 0.7, 0.6])
}

fn best_of(points: &[Vec<f64>], f: impl Fn(&[f64]) -> f64) -> f64 {
    points.iter().map(|x| f(x)).fold(f64::NEG_INFINITY, f64::max)
}

fn closest_pair(batch: &[Suggestion]) -> f64 {
    let pairs = (0..batch.len()).flat_map(|i| (0..i).map(move |j| (i, j)));
    pairs
        .map(|(i, j)| squared_distance(batch[i].point.values(), batch[j].point.values()).sqrt())
        .fold(1.0, f64::min)
}

#[test]
fn each_acquisition_and_kernel_closes_in_on_a_peak() {
    let strategies = [
        json!({}),
        json!({"acquisition": "pi"}),
        json!({"acquisition": "ucb", "kappa": {"from": 3, "to": 0.5}}),
        json!({"kernel": "rbf", "noise": "none", "initial_design": "latin_hypercube"}),
        json!({"kernel": "matern32", "inference": "mle", "initial_design": "random"}),
        json!({"kernel": {"sum": [{"type": "rbf", "parameters": ["x0"]}, {"type": "matern52", "parameters": ["x1"], "ard": false}]}}),
        json!({"kernel": {"product": ["rbf", "matern52"]}}),
    ];
    for strategy in strategies {
        let points = Study::new(2, json!({"strategy": strategy, "budget": 25}))
            .run(25, 1, |x| vec![bowl(x)]);
        assert!(best_of(&points, bowl) > -3e-4, "{strategy}: {}", best_of(&points, bowl));
    }
}

#[test]
fn each_batch_method_spreads_its_points() {
    for batch in ["kriging_believer", "constant_liar", "local_penalization"] {
        let mut study = Study::new(2, json!({"strategy": {"batch": batch}}));
        study.fill(10, |x| vec![(9.0 * x[0]).sin() * (7.0 * x[1]).cos()]);
        let points = study.ask(8);
        assert!(points.iter().all(|suggestion| suggestion.source == Source::Model));
        assert!(closest_pair(&points) > 0.02, "{batch}: {}", closest_pair(&points));
    }
}

#[test]
fn stored_memory_gives_the_same_suggestions() {
    let run = |through_text: bool| {
        let mut study = Study::new(3, json!({"seed": 5}));
        let rounds = (0..12).map(|_| {
            if through_text {
                study.warm_start =
                    serde_json::from_str(&serde_json::to_string(&study.warm_start).unwrap())
                        .unwrap();
                study.recommended();
            }
            study.run(1, 1, |x| vec![bowl(x)])
        });
        rounds.collect::<Vec<_>>()
    };
    assert_eq!(run(false), run(true));
}

#[test]
fn extreme_results_do_not_derail_the_search() {
    for extreme in [-1e50, f64::MIN] {
        let mut study = Study::new(2, json!({}));
        study.fill(1, |_| vec![extreme]);
        assert!(best_of(&study.run(30, 1, |x| vec![1.0 + bowl(x)]), bowl) > -1e-3);
    }
    for scale in [1e-200, 1e200] {
        assert!(
            best_of(&Study::new(2, json!({})).run(20, 1, |x| vec![scale * bowl(x)]), bowl) > -1e-3
        );
    }
}

#[test]
fn a_small_feasible_region_is_found_and_searched() {
    let distance = |x: &[f64]| squared_distance(x, &[0.8, 0.2]).sqrt();
    let mut study = Study::new(2, json!({"outcome_constraints": ["distance <= 0.08"]}));
    let points = study.run(30, 1, |x| vec![x[1], distance(x)]);
    let winner = &points[best(&study.problem, &study.history).ids[0] as usize - 1];
    assert!(distance(winner) <= 0.08 && winner[1] > 0.275, "{winner:?}");
}

#[test]
fn failures_become_rare_and_the_optimum_beside_them_is_found() {
    let peak = |x: &[f64]| -squared_distance(x, &[0.62, 0.6]);
    let fails = |x: &[f64]| x[0] + x[1] > 1.2;
    let (mut early, mut late) = (0, 0);
    for seed in 0..10 {
        let points = Study::new(2, json!({"seed": seed}))
            .run(50, 1, |x| if fails(x) { vec![] } else { vec![peak(x)] });
        early += points[..20].iter().filter(|x| fails(x)).count();
        late += points[30..].iter().filter(|x| fails(x)).count();
        assert!(best_of(&points, |x| if fails(x) { -1.0 } else { peak(x) }) > -2e-3);
    }

    assert!(late < early && late <= 50, "{early} early and {late} late failures in 200");
}

#[test]
fn a_target_is_matched() {
    for strategy in [json!({}), json!({"acquisition": "ucb"})] {
        let objectives = json!([{"name": "ph", "goal": "match", "target": 4.2}]);
        let ph = |x: &[f64]| 2.0 + 9.0 * x[0] * x[0] + x[1];
        let points = Study::new(2, json!({"objectives": objectives, "strategy": strategy})).run(
            25,
            1,
            |x| vec![ph(x)],
        );
        assert!(best_of(&points, |x| -(ph(x) - 4.2).abs()) > -0.05, "{strategy}");
    }
}

#[test]
fn both_methods_trace_a_pareto_front() {
    // The front is a + b = 1, and dominates half of the unit square.
    for (acquisition, least) in [("ehvi", 0.47), ("parego", 0.42)] {
        let objectives = json!([{"name": "a", "goal": "maximize", "threshold": 0}, {"name": "b", "goal": "minimize", "threshold": 1}]);
        let mut study = Study::new(
            3,
            json!({"objectives": objectives, "strategy": {"acquisition": acquisition}}),
        );
        study.run(20, 2, |x| vec![x[0], x[0] + 4.0 * squared_distance(&x[1..], &[0.2, 0.8])]);
        let volume = best(&study.problem, &study.history).hypervolume.unwrap();
        assert!((least..=0.5).contains(&volume), "{acquisition}: {volume}");
    }
}

#[test]
fn a_lucky_result_is_best_but_not_recommended() {
    let (mut study, mut rng) = (Study::new(1, json!({})), Rng::seed_from_u64(0));
    study.fill(60, |x| vec![4.0 * bowl(x) + 0.15 * rng.sample::<f64, _>(StandardNormal)]);
    let point = study.problem.space().read_legal(json!({"x0": 0.65}).as_object().unwrap()).unwrap();
    let lucky = study.tell(point, vec![0.5]);
    assert_eq!(best(&study.problem, &study.history).ids, [lucky]);
    let (trusted, predictions) = study.recommended().remove(0);
    assert!((study.history.finished()[&trusted].point.values()[0] - 0.3).abs() < 0.12);
    assert!(predictions[0].unwrap().mean.abs() < 0.15);
}

#[test]
fn a_finite_space_is_used_up_exactly() {
    let parameters = json!([{"name": "a", "type": "int", "min": 1, "max": 40}, {"name": "b", "type": "int", "min": 1, "max": 15}]);
    let mut study = Study::new(0, json!({"parameters": parameters}));
    let mut points = study.run(1, 560, |x| vec![x[0] * x[1]]);
    points.extend(study.run(3, 30, |x| vec![x[0] * x[1]]));
    let distinct: std::collections::HashSet<_> =
        points.iter().map(|x| (x[0] as u8, x[1] as u8)).collect();
    assert_eq!((points.len(), distinct.len()), (600, 600));
}

#[test]
fn a_large_study_still_improves_on_its_best() {
    let mut study = Study::new(3, json!({}));
    study.fill(5000, |x| vec![bowl(x)]);
    assert!(best_of(&study.run(4, 1, |x| vec![bowl(x)]), bowl) > -1e-5);
}

#[test]
fn the_pareto_set_follows_corrections() {
    let objectives = json!([{"name": "a", "goal": "maximize"}, {"name": "b", "goal": "maximize"}]);
    let (mut study, mut rng) =
        (Study::new(2, json!({"objectives": objectives})), Rng::seed_from_u64(0));
    study.fill(600, <[f64]>::to_vec);
    for _ in 0..300 {
        let (ids, values): (Vec<u64>, Vec<Vec<f64>>) = study
            .history
            .finished()
            .iter()
            .filter_map(|(id, entry)| Some((*id, entry.utilities(&study.problem)?)))
            .unzip();
        let expected: Vec<u64> =
            crate::numerics::pareto::front(&values).into_iter().map(|i| ids[i]).collect();
        assert_eq!(best(&study.problem, &study.history).ids, expected);
        let id =
            if rng.random_bool(0.1) { expected[0] } else { ids[rng.random_range(0..ids.len())] };
        let point = Point::clone(&study.history.finished()[&id].point);
        let outcome =
            Outcome::Completed { values: vec![rng.random(), rng.random()], stderr: Vec::new() };
        study.history.set(&study.problem, id, point, outcome);
    }
}

#[test]
fn an_ask_with_a_fixed_value_finds_the_best_under_it() {
    let (mut study, mut rng) = (Study::new(2, json!({})), Rng::seed_from_u64(0));
    let mut misses = Vec::new();
    for _ in 0..30 {
        let given: f64 = rng.random();
        let restriction = Restriction {
            fixed: json!({"x1": given}).as_object().unwrap().clone(),
            ..Default::default()
        };
        let point = study.serve(Ask { count: 1, restriction, ..Ask::default() }).remove(0).point;
        let miss = point.values()[0] - given;
        misses.push(miss.abs());
        study.tell(point, vec![2.0 * given - miss * miss]);
    }
    assert!(misses[20..].iter().all(|miss| *miss < 0.05), "{misses:?}");
}

#[test]
fn a_batch_does_not_stake_everything_on_a_doubtful_region() {
    let mut failures = 0;
    for seed in 0..4 {
        let objectives =
            json!([{"name": "a", "goal": "maximize"}, {"name": "b", "goal": "maximize"}]);
        let mut study = Study::new(3, json!({"seed": seed, "objectives": objectives}));
        let points = study.run(8, 6, |x| {
            if x[2] > 0.8 { vec![] } else { vec![x[0] * (0.25 + x[2]), x[1] - x[0]] }
        });
        failures += points[12..].iter().filter(|x| x[2] > 0.8).count();
    }
    assert!(failures <= 48, "{failures} of 144, though the whole front lies on the edge");
}

#[test]
fn a_confident_model_still_spaces_its_batch() {
    let mut study = Study::new(3, json!({}));
    study.fill(30, |x| vec![bowl(x)]);
    assert!(closest_pair(&study.ask(8)) > 0.01);
}

#[test]
fn workers_do_not_keep_each_other_off_the_peak() {
    for seed in 0..20 {
        let mut study = Study::new(1, json!({"seed": seed}));
        let (mut running, mut nearest) = (std::collections::VecDeque::new(), f64::INFINITY);
        for _ in 0..20 {
            let point = study.ask(1).remove(0).point;
            running.push_back((study.add(point.clone(), Outcome::Pending), point));
            if running.len() == 2
                && let Some((id, point)) = running.pop_front()
            {
                nearest = nearest.min((point.values()[0] - 0.3).abs());
                let outcome =
                    Outcome::Completed { values: vec![bowl(point.values())], stderr: Vec::new() };
                study.history.set(&study.problem, id, point, outcome);
            }
        }
        assert!(nearest < 1e-3, "seed {seed}: {nearest}");
    }
}
