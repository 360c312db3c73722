//! Predictions, importance, hyperparameters and leave-one-out.

use serde_json::json;

use super::*;
use crate::space::{LengthUnit, features_of};

#[test]
fn intervals_cover_held_out_measurements() {
    let mut coverages = Vec::new();
    for function in [BRANIN, HARTMANN, CAMEL, YIELD, ISHIGAMI] {
        for (count, noise) in [(40, 0.1), (80, 0.05), (80, 0.3)] {
            let mut covered = 0;
            for seed in 0..8 {
                let (mut study, mut measure) = (function.study(seed), function.noisy(noise, seed));
                study.fill(count, &mut measure);
                let points = sample(&study, 250);
                let pairs = insight(&study).predict(&points).into_iter().zip(&points);
                covered += pairs
                    .filter(|(forecast, point)| {
                        forecast.metrics[0].unwrap().interval.contains(measure(point.values())[0])
                    })
                    .count();
            }
            let coverage = covered as f64 / 2000.0;
            println!(
                "{} with {count} results and noise {noise}: coverage {coverage:.3}",
                function.name
            );
            assert!(coverage >= 0.88);
            coverages.push(coverage);
        }
    }
    assert!(crate::numerics::mean(&coverages) <= 0.98);
}

#[test]
fn importance_is_near_the_total_sobol_indices_of_ishigami() {
    for seed in 0..4 {
        let mut study = ISHIGAMI.study(seed);
        study.fill(200, ISHIGAMI.noisy(0.0, seed));
        let importance = insight(&study).report().metrics.remove(0).unwrap().importance;
        println!("ishigami: {importance:.3?}");
        assert!((importance.iter().sum::<f64>() - 1.0).abs() < 1e-12);
        assert!(
            importance
                .iter()
                .zip([0.448, 0.356, 0.196])
                .all(|(found, known)| (found - known).abs() < 0.1)
        );
    }
}

#[test]
fn predictions_agree_with_those_of_suggestions_under_either_goal() {
    for goal in ["minimize", "maximize"] {
        let mut study = Study::new(2, json!({"objectives": [{"name": "y", "goal": goal}]}));
        study.fill(25, |x| vec![(4.0 * x[0] + x[1]).exp()]);
        let (points, models) = (sample(&study, 100), study.models());
        for (forecast, point) in insight(&study).predict(&points).iter().zip(&points) {
            let (ours, theirs) = (
                forecast.metrics[0].unwrap(),
                models.predict(&features_of(study.problem.space(), point))[0].unwrap(),
            );
            assert!((ours.mean - theirs.mean).abs() < 1e-6 && ours.sd >= theirs.sd);
            assert!(
                ours.interval.contains(ours.mean)
                    && ours.interval.contains(ours.mean_interval.0[0])
            );
            assert_eq!((forecast.feasibility, forecast.success), (Some(1.0), None));
        }
    }
}

#[test]
fn chances_follow_the_outcome_constraint_and_the_failures() {
    let mut study = Study::new(2, json!({"outcome_constraints": ["0.2 <= mass <= 0.6"]}));
    assert_eq!(insight(&study).predict(&sample(&study, 1))[0].feasibility, None);
    study.fill(60, |x| if x[1] > 0.7 { vec![] } else { vec![x[0] + x[1], x[0]] });
    let at = |x0: f64, x1: f64| {
        let point = study
            .problem
            .space()
            .read_legal(json!({"x0": x0, "x1": x1}).as_object().unwrap())
            .unwrap();
        insight(&study).predict(&[point]).remove(0)
    };
    let chances = [0.05, 0.4, 0.9].map(|x0| at(x0, 0.3).feasibility.unwrap());
    assert!(chances[0] < 0.02 && chances[1] > 0.98 && chances[2] < 0.02, "{chances:?}");
    assert!(at(0.5, 0.2).success.unwrap() > 0.9 && at(0.5, 0.95).success.unwrap() < 0.1);
}

#[test]
fn the_acquisition_peaks_where_the_next_suggestion_is() {
    let mut study = BRANIN.study(3);
    assert_eq!(insight(&study).log_acquisition(&sample(&study, 3)), None);
    study.fill(15, BRANIN.noisy(0.0, 0));
    let (mut points, warm_start) = (sample(&study, 200), study.warm_start.clone());
    points.push(study.ask(1).remove(0).point);
    study.warm_start = warm_start;
    let values = insight(&study).log_acquisition(&points).unwrap();
    assert!(values.iter().filter(|value| **value > values[200]).count() <= 2);
}

#[test]
fn hyperparameters_are_in_the_users_units() {
    let parameters = json!([
        {"name": "heat", "type": "float", "min": 100, "max": 1100},
        {"name": "rate", "type": "float", "min": 0.001, "max": 10, "scale": "log"},
        {"name": "gas", "type": "categorical", "values": ["air", "argon"]},
    ]);
    let mut study = Study::new(0, json!({"parameters": parameters}));
    let mut noise = Function { at: |_| 0.0, ..BRANIN }.noisy(0.4, 1);
    study.fill(150, |x| vec![300.0 * (x[0] / 100.0).sin() + 20.0 * x[1].ln() + noise(x)[0]]);
    let report = insight(&study).report().metrics.remove(0).unwrap();
    let scales: Vec<_> = report.hyperparameters.length_scales.iter().flatten().collect();
    assert!(
        (15.0..27.0).contains(&report.hyperparameters.noise_sd),
        "{:?}",
        report.hyperparameters
    );
    assert!(
        (scales[0].value / scales[0].relative - 1000.0).abs() < 1e-6
            && (80.0..1000.0).contains(&scales[0].value),
        "{scales:?}"
    );
    assert!((scales[1].value.log10() / scales[1].relative - 4.0).abs() < 1e-6);
    assert_eq!([scales[1].unit, scales[2].unit], [LengthUnit::Factor, LengthUnit::Mismatch]);
    assert!(report.importance[0] > 0.85 && report.importance[2] < 0.01);
    let validation = report.leave_one_out;
    assert!(
        validation.r2 > 0.95
            && (15.0..30.0).contains(&validation.rmse)
            && (0.8..1.25).contains(&validation.z_rms)
    );
}

#[test]
fn leave_one_out_agrees_with_really_leaving_one_out() {
    let mut study = Study::new(2, json!({"objectives": [{"name": "y", "goal": "minimize"}]}));
    study.fill(120, CAMEL.noisy(0.1, 0));
    // Settles the hyperparameters, which one result fewer does not move.
    study.ask(1);
    let held = insight(&study).report().metrics.remove(0).unwrap().leave_one_out.points.remove(17);
    let point = study.history.finished()[&held.trial].point.as_ref().clone();
    study.history.remove(held.trial);
    let estimate = insight(&study).predict(&[point])[0].metrics[0].unwrap();
    assert!((estimate.mean - held.mean).abs() < 0.3 * held.sd, "{estimate:?} against {held:?}");
    assert_eq!(held.z > 0.0, held.measured > held.mean);
}

#[test]
fn odd_studies_get_finite_answers() {
    let results: [&[f64]; 5] = [
        &[],
        &[1.0],
        &[2.0; 9],
        &[1.0, 2.0],
        &[1e300, -1e300, 0.0, 1.0, 5e-324, 3.0, 2.0, 7.0, 9.0],
    ];
    let pair =
        json!([{"name": "y", "goal": "match", "target": 2}, {"name": "z", "goal": "minimize"}]);
    for (values, fields) in results
        .iter()
        .flat_map(|values| [(values, json!({})), (values, json!({"objectives": pair}))])
    {
        let (mut study, mut next) = (Study::new(2, fields), values.iter());
        let count = study.problem.metrics().len();
        study.fill(values.len(), |_| vec![*next.next().unwrap(); count]);
        let insight = insight(&study);
        let text = format!(
            "{:?}",
            (insight.report(), insight.advise(None, false), insight.predict(&sample(&study, 5)))
        );
        assert!(
            !text.contains("NaN") && !text.contains(": inf") && !text.contains("(inf"),
            "{text}"
        );
        assert!(!insight.advise(None, false).stop.advised);
    }
}

#[test]
fn a_parameter_gets_the_credit_for_those_that_it_switches_on() {
    let parameters = json!([
        {"name": "quench", "type": "categorical", "values": ["air", "oil"]},
        {"name": "bath", "type": "float", "min": 0, "max": 1, "when": {"quench": ["oil"]}},
    ]);
    let mut study = Study::new(0, json!({"parameters": parameters}));
    study.fill(30, |x| vec![if x[1].is_nan() { 0.5 } else { x[1] }]);
    // Each accounts for 1/24 and 1/48 of variance in total: the bath, and whether there is one.
    let importance = insight(&study).report().metrics.remove(0).unwrap().importance;
    assert!((importance[0] - 1.0 / 3.0).abs() < 0.05, "{importance:?}");
}

#[test]
fn every_kind_of_model_and_acquisition_can_be_read() {
    let models =
        ["exact", "sparse", "random_features", "additive", "rembo", "alebo", "deep_kernel"];
    let acquisitions = ["pi", "ucb", "thompson", "kg", "variance"];
    let strategies = (models.map(|name| json!({"model": name})).into_iter())
        .chain(acquisitions.map(|name| json!({"acquisition": name})))
        .chain([json!({"inference": "mcmc"})]);
    for strategy in strategies {
        let (mut study, mut measure) =
            (Study::new(4, json!({"strategy": strategy})), YIELD.noisy(0.1, 0));
        study.fill(70, &mut measure);
        let (insight, points) = (insight(&study), sample(&study, 200));
        let pairs = insight.predict(&points).into_iter().zip(&points);
        let covered = pairs
            .filter(|(forecast, point)| {
                forecast.metrics[0].unwrap().interval.contains(measure(point.values())[0])
            })
            .count();
        let (report, gain) =
            (insight.report().metrics.remove(0).unwrap(), insight.advise(None, false).gain);
        println!(
            "{strategy}: {covered} of 200 covered, R² {:.2}, {:.2?}",
            report.leave_one_out.r2, report.importance
        );
        // An embedding cannot explain results that lie outside it.
        let is_embedded = study.problem.plan().embedding_dimension.is_some();
        let is_skilled =
            report.importance[1] > report.importance[3] && report.leave_one_out.r2 > 0.7;
        assert!(covered >= 160 && (is_skilled || is_embedded));
        assert!(gain.expected.unwrap() <= gain.regret_bound.unwrap());
        assert!(insight.log_acquisition(&points).unwrap().iter().any(|value| value.is_finite()));
    }
}
