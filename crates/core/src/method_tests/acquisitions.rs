//! Thompson sampling, the Knowledge Gradient, q-EI, `variance`, schedules and CMA-ES.

use rand::SeedableRng;
use serde_json::{Value, json};

use super::{normal, root_mean_square, uniform};
use crate::Rng;
use crate::acquisition::{AcquisitionContext, Sum};
use crate::gp::FittedGp;
use crate::model::FantasyModels;
use crate::numerics::normal::{log_excess, pdf};
use crate::space::{Surface, squared_distance};
use crate::strategy::Plan;
use crate::testing::{Study, assert_gradient, context};

fn hills(x: &[f64]) -> f64 {
    (7.0 * x[0]).sin() * (5.0 * x[1]).cos()
}

/// Few and noisy results of `hills`, and of x0 + x1 as any second metric.
fn study(fields: Value) -> Study {
    let (mut study, mut rng) = (Study::new(2, fields), Rng::seed_from_u64(0));
    let count = study.problem.metrics().len();
    let mut measure = |value: f64| value + 0.15 * normal(&mut rng);
    study.fill(14, |x| [measure(hills(x)), measure(x[0] + x[1])][..count].to_vec());
    study
}

fn fit<'a>(models: &'a FantasyModels, metric: usize) -> &'a FittedGp {
    &models.metrics[metric].as_ref().unwrap().members[0].fit
}

fn value(mut surface: Sum, x: &[f64]) -> f64 {
    let mut value = [0.0];
    surface.values(x, &mut value);
    value[0].exp()
}

/// Joint values at `points`, the slow way: one after another, each conditioned on those before.
fn draw(fit: &FittedGp, points: &[Vec<f64>], rng: &mut Rng) -> Vec<f64> {
    let mut posterior = fit.posterior.clone();
    let next = |x: &Vec<f64>| {
        let belief = posterior.predictor().belief(x);
        let value = belief.mean + belief.sd * normal(rng);
        posterior.condition(x, Some(value), 0.0);
        value
    };
    points.iter().map(next).collect()
}

/// q-EI by brute force, for each leading part of the batch.
fn improvements(models: &FantasyModels, batch: &[Vec<f64>]) -> Vec<f64> {
    const DRAWS: usize = 20_000;
    let level = fit(models, 0).warp.forward(context(models, &[]).single().unwrap().1);
    let (mut means, mut rng) = (vec![0.0; batch.len()], Rng::seed_from_u64(1));
    for _ in 0..DRAWS {
        let mut values = draw(fit(models, 0), batch, &mut rng);
        for limit in models.problem.limits() {
            let constrained = fit(models, limit.metric);
            for (value, z) in values.iter_mut().zip(draw(constrained, batch, &mut rng)) {
                *value = if limit.holds(constrained.warp.inverse(z)) { *value } else { level };
            }
        }
        let mut gain: f64 = 0.0;
        for (mean, value) in means.iter_mut().zip(values) {
            gain = gain.max(value - level);
            *mean += gain / DRAWS as f64;
        }
    }
    means
}

fn plan(models: &FantasyModels, strategy: Value) -> Plan {
    models.problem.plan_for(&serde_json::from_value(strategy).unwrap()).unwrap()
}

fn batch_gain(models: &FantasyModels, others: &[Vec<f64>], x: &[f64]) -> f64 {
    let plan = &plan(models, json!({"batch": "qei"}));
    let context = AcquisitionContext { plan, ..context(models, others) };
    value(context.acquisition(&mut Rng::seed_from_u64(0)), x)
}

fn points(study: &mut Study, count: usize) -> Vec<Vec<f64>> {
    study.ask(count).iter().map(|suggestion| suggestion.point.values().to_vec()).collect()
}

#[test]
fn qei_of_one_point_is_ei() {
    let study = study(json!({}));
    let models = study.models();
    let level = fit(&models, 0).warp.forward(context(&models, &[]).single().unwrap().1);
    for x in [[0.2, 0.1], [0.7, 0.6], [0.5, 0.9]] {
        let belief = fit(&models, 0).posterior.predictor().belief(&x);
        let exact = belief.sd * log_excess((belief.mean - level) / belief.sd).0.exp();
        assert!((batch_gain(&models, &[], &x) / exact - 1.0).abs() < 1e-10);
    }
}

#[test]
fn qei_agrees_with_brute_force() {
    for constraints in [json!([]), json!(["sum <= 1.3"])] {
        let study = study(json!({"outcome_constraints": constraints}));
        let (models, batch) =
            (study.models(), [[0.7, 0.6], [0.2, 0.05], [0.65, 0.55]].map(Vec::from));
        let mut total = 0.0;
        for (count, slow) in improvements(&models, &batch).into_iter().enumerate() {
            total += batch_gain(&models, &batch[..count], &batch[count]);
            assert!((total / slow - 1.0).abs() < 0.07, "{total} against {slow} for {count}");
        }
    }
}

#[test]
fn a_joint_batch_expects_more_than_a_greedy_one() {
    let advantage = |seed: u64| {
        let mut study = Study::new(1, json!({"seed": seed, "strategy": {"batch": "qei"}}));
        study.fill(5, |x| vec![(13.0 * x[0]).sin()]);
        let (joint, mut greedy) = (points(&mut study, 5), Vec::new());
        let models = study.models();
        for _ in 0..5 {
            let grid = (0..=300).map(|i| vec![f64::from(i) / 300.0]);
            let gains = grid.map(|x| (batch_gain(&models, &greedy, &x), x));
            let best = gains.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap().1;
            greedy.push(best);
        }
        improvements(&models, &joint)[4] / improvements(&models, &greedy)[4]
    };
    let advantages: Vec<f64> = (0..6).map(advantage).collect();
    // Greedy batches are known to be nearly optimal, so the gain is small.
    assert!(advantages.iter().all(|&ratio| ratio > 0.99), "{advantages:?}");
    assert!(advantages.iter().any(|&ratio| ratio > 1.005), "{advantages:?}");
}

fn grid() -> Vec<Vec<f64>> {
    (0..25).map(|i| vec![f64::from(i / 5) / 4.0, f64::from(i % 5) / 4.0]).collect()
}

#[test]
fn the_knowledge_gradient_agrees_with_brute_force() {
    let study = study(json!({"strategy": {"acquisition": "kg"}}));
    let models = study.models();
    let (context, fit) = (context(&models, &[]), fit(&models, 0));
    for x in [[0.22, 0.03], [0.7, 0.6], [0.4, 0.3]] {
        let highest = |posterior: &crate::gp::Posterior, points: &[Vec<f64>]| {
            points.iter().map(|x| posterior.predictor().mean(x)).fold(f64::MIN, f64::max)
        };
        let (belief, before) =
            (fit.posterior.predictor().belief(&x), highest(&fit.posterior, &grid()));
        let gain = |z: f64| {
            let (mut after, spread) = (fit.posterior.clone(), belief.sd.hypot(fit.noise.sqrt()));
            after.condition(&x, Some(belief.mean + z * spread), fit.noise);
            0.01 * pdf(z) * (highest(&after, &[grid(), vec![x.to_vec()]].concat()) - before)
        };
        let slow: f64 = (-800..=800).map(|i| gain(f64::from(i) * 0.01)).sum();
        let fast = value(context.knowledge_gradient(context.single().unwrap().0, &grid()), &x);
        assert!((fast - slow).abs() < 1e-3 * slow + 1e-9, "{fast} against {slow}");
    }
}

#[test]
fn each_surface_has_its_gradient() {
    for inference in ["map", "mcmc"] {
        let study = study(
            json!({"outcome_constraints": ["0.2 <= sum <= 1.3"], "strategy": {"inference": inference}}),
        );
        let (models, pending) = (study.models(), [vec![0.3, 0.2], vec![0.7, 0.5]]);
        let (context, mut rng) = (context(&models, &pending), Rng::seed_from_u64(0));
        let (ensemble, _) = context.single().unwrap();
        let [thompson, qei] = &[json!({"acquisition": "thompson"}), json!({"batch": "qei"})]
            .map(|strategy| plan(&models, strategy));
        for mut surface in [
            AcquisitionContext { plan: thompson, ..context }.acquisition(&mut rng),
            AcquisitionContext { plan: qei, ..context }.acquisition(&mut rng),
            context.knowledge_gradient(ensemble, &grid()),
            context.mean_after(&ensemble.members[0], &pending[0], 1.3),
        ] {
            for x in [[0.22, 0.03], [0.68, 0.6], [0.4, 0.3]] {
                let mut gradient = [0.0; 2];
                assert!(surface.value_and_gradient(&x, &mut gradient).is_finite());
                assert_gradient(
                    |x| surface.value_and_gradient(x, &mut [0.0; 2]),
                    &x,
                    &gradient,
                    0..2,
                );
            }
        }
    }
}

#[test]
fn thompson_picks_each_point_as_often_as_it_is_the_best() {
    let study = study(json!({"strategy": {"acquisition": "thompson"}}));
    let (models, mut rng) = (study.models(), Rng::seed_from_u64(0));
    let arms = [[0.7, 0.6], [0.2, 0.05], [0.25, 1.0], [0.6, 0.7]].map(Vec::from);
    let winner = |values: &[f64]| (0..4).max_by(|&a, &b| values[a].total_cmp(&values[b])).unwrap();
    let (mut picks, mut wins, mut values) = ([0i32; 4], [0i32; 4], [0.0; 4]);
    for _ in 0..2000 {
        context(&models, &[]).acquisition(&mut rng).values(&arms.concat(), &mut values);
        picks[winner(&values)] += 1;
        wins[winner(&draw(fit(&models, 0), &arms, &mut rng))] += 1;
    }
    assert!(wins.iter().filter(|&&wins| wins > 100).count() >= 2, "{wins:?}");
    assert!((0..4).all(|arm| (picks[arm] - wins[arm]).abs() < 110), "{picks:?} against {wins:?}");
}

#[test]
fn each_method_finds_the_best_point_within_a_constraint_and_away_from_failures() {
    let strategies = [
        json!({"acquisition": "thompson"}),
        json!({"acquisition": "kg"}),
        json!({"batch": "qei"}),
        json!({"inference": "mcmc"}),
        json!({"optimizer": "cmaes"}),
        json!({"model": "sparse"}),
        json!({"model": "random_features"}),
        json!({"model": "additive"}),
        json!({"model": "deep_kernel"}),
    ];
    // The objective rises towards the failures, and the constraint ends at (0.5, 0.7).
    let distance = |x: &[f64]| squared_distance(x, &[0.5, 0.5]);
    for strategy in strategies {
        let mut study = Study::new(
            2,
            json!({"outcome_constraints": ["distance <= 0.04"], "strategy": strategy}),
        );
        let points =
            study.run(11, 2, |x| if x[1] > 0.9 { vec![] } else { vec![x[1], distance(x)] });
        let best = points.iter().filter(|x| distance(x) <= 0.04).map(|x| x[1]).fold(0.0, f64::max);
        let failures = points[10..].iter().filter(|x| x[1] > 0.9).count();
        assert!(best > 0.69 && failures <= 2, "{strategy}: {best}, with {failures} failures");
    }
}

#[test]
fn thompson_traces_a_pareto_front() {
    let objectives = json!([{"name": "a", "goal": "maximize", "threshold": 0}, {"name": "b", "goal": "minimize", "threshold": 1}]);
    let mut study =
        Study::new(3, json!({"objectives": objectives, "strategy": {"acquisition": "thompson"}}));
    study.run(20, 2, |x| vec![x[0], x[0] + 4.0 * squared_distance(&x[1..], &[0.2, 0.8])]);
    let volume = crate::best(&study.problem, &study.history).hypervolume.unwrap();
    assert!(volume > 0.42, "{volume} of 0.5");
}

#[test]
fn variance_lowers_the_prediction_error_faster_than_random_points() {
    let error = |strategy: &Value, seed: u64| {
        let mut study = Study::new(2, json!({"strategy": strategy, "seed": seed}));
        study.run(36, 1, |x| vec![hills(x)]);
        let (models, mut rng) = (study.models(), Rng::seed_from_u64(0));
        let points = (0..300).map(|_| uniform(2, &mut rng));
        root_mean_square(points.map(|x| models.predict(&x)[0].unwrap().mean - hills(&x)))
    };
    let [active, random] = [
        json!({"acquisition": "variance"}),
        json!({"initial_design": "random", "initial_trials": 36}),
    ]
    .map(|strategy| root_mean_square((0..5).map(|seed| error(&strategy, seed))));
    assert!(active < 0.5 * random, "{active} against {random}");
}

#[test]
fn a_schedule_moves_kappa_evenly_over_the_budget() {
    // 14 of the 28 steps from the first trial to the last are done.
    let next =
        |kappa: Value| points(&mut study(json!({"budget": 29, "strategy": {"kappa": kappa}})), 1);
    let scheduled = next(json!({"from": 5, "to": 1}));
    assert_eq!(scheduled, next(json!(3)));
    assert!(scheduled != next(json!(5)) && scheduled != next(json!(1)));
}

#[test]
fn cmaes_finds_the_peak_that_gradients_do_under_rules() {
    let parameters = json!([
        {"name": "a", "type": "float", "min": 0, "max": 1},
        {"name": "b", "type": "float", "min": 0, "max": 1},
        {"name": "c", "type": "float", "min": 0, "max": 1},
        {"name": "n", "type": "int", "min": 0, "max": 4},
        {"name": "kind", "type": "categorical", "values": ["p", "q", "r"]},
    ]);
    let [lbfgs, cmaes] = ["lbfgs", "cmaes"].map(|optimizer| {
        let strategy = json!({"optimizer": optimizer, "kappa": 0});
        let mut study = Study::new(0, json!({"parameters": parameters, "constraints": ["a + b + c == 1"], "strategy": strategy}));
        study.fill(60, |x| vec![-5.0 * squared_distance(x, &[0.5, 0.2, 0.3]) - 0.1 * (x[3] - 1.0).powi(2) - 0.3 * (x[4] - 1.0).abs()]);
        let point = study.ask(1).remove(0).point;
        assert!(study.problem.space().is_legal(&point));
        point
    });
    assert!(
        lbfgs != cmaes && squared_distance(lbfgs.values(), cmaes.values()) < 1e-3,
        "{lbfgs:?}, {cmaes:?}"
    );
}
