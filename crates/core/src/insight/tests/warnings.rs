//! Each warning fires on its fault, and healthy studies are left alone.

use serde_json::{Value, json};

use super::*;
use crate::Outcome;
use crate::insight::{ModelWarning, WarningCode};

const SEEDS: u64 = 10;

/// Builds a study for each seed, and expects the warning in at least eight of ten. Returns one.
fn expect(
    code: WarningCode,
    dimension: usize,
    fields: Value,
    build: impl Fn(&mut Study, u64),
) -> ModelWarning {
    let fired = |seed: u64| {
        let mut fields = fields.clone();
        fields["seed"] = seed.into();
        let mut study = Study::new(dimension, fields);
        build(&mut study, seed);
        let report = insight(&study).report();
        let found = report.warnings.iter().find(|warning| warning.code == code).cloned();
        if found.is_none() {
            let metric = report.metrics[0].as_ref().unwrap();
            let validation = &metric.leave_one_out;
            println!(
                "seed {seed}: {:?}, R² {}, z {}, {:?}",
                metric.hyperparameters, validation.r2, validation.z_rms, report.warnings
            );
        }
        found
    };
    let mut warnings: Vec<_> = (0..SEEDS).filter_map(fired).collect();
    println!("{code:?}: fired on {} of {SEEDS}", warnings.len());
    assert!(warnings.len() >= 8);
    warnings.remove(0)
}

#[test]
fn a_collapsed_length_scale_is_named() {
    let warning = expect(
        WarningCode::CollapsedLengthScale,
        1,
        json!({"strategy": {"noise": "none"}}),
        |study, seed| {
            let mut rng = Rng::seed_from_u64(seed);
            study.fill(30, |_| vec![rng.random()]);
        },
    );
    assert_eq!(warning.parameter.as_deref(), Some("x0"));
    expect(
        WarningCode::CollapsedLengthScale,
        2,
        json!({"strategy": {"noise": "none"}}),
        |study, _| {
            study.fill(40, |x| vec![(900.0 * x[1]).sin() + 0.3 * x[0]]);
        },
    );
}

#[test]
fn underestimated_noise_is_named() {
    let repeat = |stderr: Vec<f64>| {
        move |study: &mut Study, seed: u64| {
            let mut measure = CAMEL.noisy(0.2, seed);
            for point in sample(study, 12).iter().cycle().take(24) {
                study.add(
                    point.clone(),
                    Outcome::Completed { values: measure(point.values()), stderr: stderr.clone() },
                );
            }
        }
    };
    let exact = json!({"strategy": {"noise": "none"}});
    assert!(
        expect(WarningCode::NoiseUnderestimated, 2, exact, repeat(vec![]))
            .cure
            .contains("noise: none")
    );
    assert!(
        expect(WarningCode::NoiseUnderestimated, 2, json!({}), repeat(vec![0.01]))
            .cure
            .contains("stderr")
    );
}

#[test]
fn greedy_resampling_is_named() {
    expect(WarningCode::GreedyResampling, 3, json!({"strategy": {"kappa": 0}}), |study, seed| {
        study.run(40, 1, HARTMANN.noisy(0.0, seed));
    });
}

#[test]
fn a_model_no_better_than_the_mean_is_named() {
    expect(WarningCode::NoBetterThanMean, 3, json!({}), |study, seed| {
        study.fill(70, HARTMANN.noisy(30.0, seed))
    });
}

#[test]
fn an_optimum_beyond_a_bound_is_named() {
    let warning = expect(WarningCode::OptimumAtBound, 2, json!({}), |study, _| {
        study.run(20, 1, |x| vec![-(x[0] - 0.4).powi(2) - (x[1] - 1.3).powi(2)]);
    });
    assert!(warning.message.contains("upper bound of `x1`"));
}

#[test]
fn a_typing_slip_is_named_with_what_was_meant() {
    for (goal, factor) in [
        ("maximize", 100.0),
        ("minimize", 100.0),
        ("minimize", 10.0),
        ("maximize", 0.1),
        ("maximize", -1.0),
    ] {
        let fields = json!({"objectives": [{"name": "y", "goal": goal}]});
        let warning = expect(WarningCode::SuspectResult, 2, fields, |study, seed| {
            let mut measure = CAMEL.noisy(0.05, seed);
            study.fill(25, |x| vec![measure(x)[0] + 9.5]);
            let point = sample(study, 1).remove(0);
            let value = (10.0 * ((CAMEL.at)(point.values()) + 9.5)).round() / 10.0;
            study.tell(point, vec![factor * value]);
        });
        assert!(warning.trial == Some(26) && warning.message.ends_with("meant?"), "{warning:?}");
    }
}

#[test]
fn healthy_studies_are_left_alone() {
    let (mut studies, mut warned) = (0, 0);
    for function in [BRANIN, HARTMANN, CAMEL, YIELD] {
        for (seed, noise) in (0..6).zip([0.0, 0.03, 0.1].into_iter().cycle()) {
            let (mut study, mut measure) = (function.study(seed), function.noisy(noise, seed));
            for rounds in [15, 15, 30] {
                study.run(rounds, 1, &mut measure);
                let warnings = insight(&study).report().warnings;
                warnings.iter().for_each(|warning| {
                    println!(
                        "{} at {}, noise {noise}: {}",
                        function.name,
                        study.history.len(),
                        warning.message
                    )
                });
                (studies, warned) = (studies + 1, warned + usize::from(!warnings.is_empty()));
            }
        }
    }
    println!("{warned} of {studies} healthy studies got a warning");
    assert!(10 * warned <= studies);
}

#[test]
fn a_slip_in_a_computed_result_is_named_and_a_heavy_tail_is_not() {
    expect(WarningCode::SuspectResult, 4, json!({}), |study, seed| {
        study.run(29, 1, YIELD.noisy(0.03, seed));
        study.run(1, 1, |x| vec![100.0 * (YIELD.at)(x)]);
    });
    let is_accused = |seed: &u64| {
        let mut study = Study::new(3, json!({"seed": seed}));
        study.run(30, 1, |x| {
            vec![-(1.0 / ((x[0] + 0.11) * (x[1] + 0.11).powi(2)) + 30.0 * x[0] * x[1] + x[2])]
        });
        insight(&study)
            .report()
            .warnings
            .iter()
            .any(|warning| warning.code == WarningCode::SuspectResult)
    };
    assert!((0..SEEDS).filter(is_accused).count() <= 2);
}

#[test]
fn a_stray_number_is_named_whether_it_is_good_or_bad() {
    for (goal, stray, count) in [
        ("minimize", 0.0, 1),
        ("maximize", 0.0, 1),
        ("minimize", 0.0, 3),
        ("minimize", -1.0, 1),
        ("minimize", 83.0, 1),
    ] {
        let fields = json!({"objectives": [{"name": "y", "goal": goal}]});
        let warning = expect(WarningCode::SuspectResult, 3, fields, |study, seed| {
            let mut measure = HARTMANN.noisy(0.05, seed);
            study.fill(24, |x| vec![40.0 + 2.0 * measure(x)[0]]);
            for point in sample(study, count) {
                study.tell(point, vec![stray]);
            }
        });
        assert_eq!(warning.trial, Some(25));
    }
}

fn with_range(min: f64, max: f64) -> Value {
    let rate = json!({"name": "rate", "type": "float", "min": min, "max": max});
    json!({"parameters": [rate, {"name": "share", "type": "float", "min": 0, "max": 1}]})
}

#[test]
fn a_range_that_should_be_logarithmic_is_named() {
    for (min, max, optimum) in [(1e-4, 10.0, 0.02), (5.0, 5000.0, 60.0), (0.0, 1.0, 0.004)] {
        let warning = expect(WarningCode::NeedsLogScale, 0, with_range(min, max), |study, _| {
            study.run(40, 1, |x| {
                vec![-((x[0] + 1e-5) / optimum).log10().powi(2) - (x[1] - 0.6).powi(2)]
            });
            let warnings = insight(study).report().warnings;
            let has = |code| {
                warnings.iter().any(|it| it.code == code && it.parameter.as_deref() == Some("rate"))
            };
            assert!(!(has(WarningCode::NeedsLogScale) && has(WarningCode::OptimumAtBound)));
        });
        assert_eq!(warning.parameter.as_deref(), Some("rate"));
        assert_eq!(warning.cure.contains("allow_zero"), min == 0.0);
    }
}

#[test]
fn a_wide_range_that_is_rightly_linear_is_left_alone() {
    let shapes: [fn(f64) -> f64; 2] = [|rate| (rate / 1000.0 - 0.05).powi(2), |rate| rate / 1000.0];
    for (shape, seed) in shapes.into_iter().cycle().zip(0..SEEDS) {
        let mut fields = with_range(1.0, 1000.0);
        fields["seed"] = seed.into();
        let mut study = Study::new(0, fields);
        study.run(30, 1, |x| vec![-shape(x[0]) - (x[1] - 0.6).powi(2)]);
        let warnings = insight(&study).report().warnings;
        assert!(warnings.iter().all(|it| it.code != WarningCode::NeedsLogScale), "{warnings:?}");
    }
}
