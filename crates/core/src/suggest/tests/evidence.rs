//! What the results clearly show counts for more than what the search assumes.

use super::*;

fn slope(x: &[f64]) -> f64 {
    x.iter().enumerate().map(|(k, x)| if k % 2 == 0 { *x } else { 1.0 - x }).sum()
}

#[test]
fn a_gain_that_is_known_to_lie_in_a_corner_is_taken_at_once() {
    for dimension in [6, 16] {
        let mut study = Study::new(dimension, json!({}));
        study.fill(7 * dimension, |x| vec![slope(x)]);
        let reached = slope(study.ask(1)[0].point.values());
        assert!(reached > 0.97 * dimension as f64, "{reached} of {dimension}");
    }
}

#[test]
fn so_it_is_among_listed_candidates_and_with_several_objectives() {
    let objectives = json!([{"name": "a", "goal": "maximize"}, {"name": "b", "goal": "maximize"}]);
    let mut study = Study::new(16, json!({"objectives": objectives}));
    study.fill(110, |x| vec![slope(x), slope(&x[..8])]);
    assert!(slope(study.ask(1)[0].point.values()) > 15.5);

    let mut study = Study::new(16, json!({}));
    study.fill(110, |x| vec![slope(x)]);
    let towards_corner = |reach: f64| {
        let value = |k: usize| (format!("x{k}"), json!(0.5 + reach * [1.0, -1.0][k % 2]));
        study.problem.space().read_legal(&(0..16).map(value).collect()).unwrap()
    };
    let candidates = Some([0.25, 0.3, 0.5].map(towards_corner).to_vec());
    let chosen = study.serve(Ask { count: 1, candidates, ..Ask::default() });
    assert_eq!(slope(chosen[0].point.values()), 16.0);
}

#[test]
fn many_descriptors_do_not_keep_a_category_from_being_tried() {
    let mut rng = Rng::seed_from_u64(0);
    let names: Vec<String> = (0..10).map(|i| format!("c{i}")).collect();
    let table: serde_json::Map<_, _> = names
        .iter()
        .map(|name| (name.clone(), json!(Vec::from_iter((0..80).map(|_| rng.random::<f64>())))))
        .collect();
    let parameters = json!([
        {"name": "x", "type": "float", "min": 0, "max": 1},
        {"name": "kind", "type": "categorical", "values": names, "descriptors": table}
    ]);
    for seed in 0..4 {
        let points =
            Study::new(0, json!({"seed": seed, "parameters": parameters})).run(30, 1, |x| {
                let effect = if x[1] == 7.0 { 2.0 } else { 0.1 * x[1] };
                vec![effect + bowl(&x[..1]) + 0.02 * rng.sample::<f64, _>(StandardNormal)]
            });
        assert!(points.iter().any(|x| x[1] == 7.0), "seed {seed}");
    }
}

#[test]
fn what_infeasible_trials_read_is_set_aside_where_it_means_nothing() {
    let readings: [fn(&mut Rng) -> f64; 2] = [|_| 0.0, |rng| -rng.random_range(0.0..6.0)];
    for (seed, reading) in (0..4).zip(readings.iter().cycle()) {
        let mut rng = Rng::seed_from_u64(seed);
        let is_seen = |x: &[f64]| (x[0] + x[1] - 1.0).abs() < 0.25 && (x[2] - 0.55).abs() < 0.2;
        let sharpness = |x: &[f64]| -(1.0 - 100.0 * bowl(x)).sqrt();
        let fields = json!({"seed": seed, "outcome_constraints": ["seen >= 0.5"]});
        let mut study = Study::new(3, fields);
        let mut measure = |x: &[f64]| match is_seen(x) {
            true => vec![sharpness(x), 1.0],
            false => vec![reading(&mut rng), 0.0],
        };
        study.fill(16, &mut measure);
        let points = study.run(34, 1, measure);
        assert!(best_of(&points, sharpness) > -1.02, "seed {seed}");
        let models = study.models();
        let lost = models.measured().filter(|(known, _)| known.violation > 0.0);
        assert!(
            lost.filter_map(|(known, _)| known.id)
                .all(|id| models.fitted.outliers[0].contains(&id))
        );
    }
}

#[test]
fn infeasible_trials_that_measure_the_same_function_all_count() {
    let mut study = Study::new(3, json!({"outcome_constraints": ["load <= 1"]}));
    study.run(40, 1, |x| vec![bowl(x) + 0.1 * (5.0 * x[0]).sin(), x[1] + x[2]]);
    assert_eq!(study.models().fitted.trials[0].len(), 40);
}
