//! What one ask may be given: fixed values, extra rules, shared values, finite spaces, and rules that cannot be met.

use std::collections::HashSet;

use super::*;

#[test]
fn small_spaces_are_listed_whole() {
    let count = |space: Space| {
        let points = whole(&space).enumerate(5000).unwrap();
        assert!(points.iter().all(|point| space.is_legal(point)));
        assert_eq!(whole(&space).enumerate(points.len() - 1), None);
        assert_eq!(
            whole(&space).enumerate(points.len()).map(|points| points.len()),
            Some(points.len())
        );
        points.into_iter().collect::<HashSet<_>>().len()
    };
    assert_eq!(count(space(alike(1, json!({"type": "int"})), &[])), 2);
    assert_eq!(count(space(alike(4, json!({"step": 0.05})), &["x0 + x1 + x2 + x3 == 1"])), 1771);
    assert_eq!(count(space(alike(2, json!({"type": "int", "max": 64})), &["x0 * x1 == 64"])), 7);
    assert_eq!(
        count(space(alike(40, json!({"type": "int"})), &[&format!("{} == 2", joined(40, "+"))])),
        780
    );
    let nested = json!([
        {"name": "beta", "type": "ordinal", "values": [1, 2, 3], "when": {"decay": true}},
        {"name": "decay", "type": "categorical", "values": [true, false], "when": {"method": "adam"}},
        {"name": "method", "type": "categorical", "values": ["adam", "sgd"]},
    ]);
    assert_eq!(count(space(nested.clone(), &[])), 5);
    assert_eq!(count(space(nested, &["beta <= 1"])), 3);
}

#[test]
fn the_largest_block_fits_on_the_stack() {
    let space =
        space(alike(2000, json!({"type": "int"})), &[&format!("{} == 3", joined(2000, "+"))]);
    assert_eq!(whole(&space).enumerate(100), None);
    assert!(
        whole(&space)
            .sample(&mut rng(0), 3)
            .iter()
            .all(|point| point.values().iter().sum::<f64>() == 3.0)
    );
}

#[test]
fn rules_in_conflict_are_named() {
    let rules = ["x0 + x2 <= 1.9", "x0 + x1 >= 1.5", "x1 <= x2 + 0.5", "x0 + x1 <= 1"];
    let fault = try_space(alike(3, json!({})), &rules).unwrap_err();
    assert_fault(
        &fault,
        "constraints",
        "no point can meet \"x0 + x1 >= 1.5\" and \"x0 + x1 <= 1\" together",
    );
    for (fields, rule, words) in [
        (json!({}), "x0 + x1 + x2 == 4", "no point can meet"),
        (json!({}), "x0 - x0 > 0", "no point can meet"),
        (json!({"step": 0.3}), "x0 + x1 + x2 == 1", "no point can meet"),
        (
            json!({"max": 0.4}),
            "x0 + x1 + x2 == 1 and nonzero(x0, x1, x2) <= 2",
            "no point can meet",
        ),
        (json!({}), "x0 < 0", "no point"),
        (json!({}), "x0 * x1 >= 1.1", "found no point"),
    ] {
        assert_fault(
            &try_space(alike(3, fields), &["x0 <= 1", rule]).unwrap_err(),
            "constraints[1]",
            words,
        );
    }
}

#[test]
fn tight_rules_are_met() {
    for (fields, rule) in [
        (json!({}), "x0 + x1 + x2 + x3 == 4"),
        (json!({}), "x0 + x1 + x2 + x3 <= 0"),
        (json!({"max": 1e9}), "x0 == 0.1 and x1 == x0 + 0.2 and x2 + x1 == 1"),
        (json!({}), "x0 + x1 <= 0.7 and x0 + x1 >= 0.7"),
        (json!({}), "x0 == 0.3 and x1 == 0 and x2 in [0.1, 0.7]"),
        (json!({}), "(x0 - 0.3)^2 + (x1 - 0.3)^2 + (x2 - 0.9)^2 <= 1e-6"),
        (json!({}), "x0 * x1 * x2 == 0.1 and x0 + x1 + x2 + x3 == 2"),
        (json!({"max": 9}), "sin(x0) == 0 and x0 > 1 and x1 / x2 == 3"),
        (json!({"min": 1e-9, "scale": "log"}), "x0 + x1 + x2 + x3 == 1"),
        (json!({"min": 1e-9, "scale": "log"}), "x0 * x1 <= 1e-17"),
        (json!({"max": 100, "step": 0.5}), "1.07*x0 + 0.93*x1 + 1.21*x2 + 0.79*x3 == 100"),
        (
            json!({"max": 100, "step": 0.5}),
            "x0 + x1 + x2 + x3 == 100 and 3*x0 + 5*x1 + 7*x2 == 250",
        ),
        (
            json!({"type": "int", "min": 1, "max": 4096}),
            "x0 % 64 == 0 and x1 % x2 == 0 and x2 >= 8",
        ),
        (json!({"type": "int", "min": 1, "max": 1000}), "x0 * x1 * x2 == 360"),
    ] {
        let space = space(alike(4, fields), &[rule]);
        let points = whole(&space).sample(&mut rng(0), 200);
        assert!(points.len() == 200 && points.iter().all(|point| space.is_legal(point)), "{rule}");
        let distinct = points.iter().collect::<HashSet<_>>().len();
        assert!(distinct > 100 || whole(&space).enumerate(1).is_some(), "{rule}: {distinct}");
    }
}

#[test]
fn fixed_values_take_part_in_the_rules() {
    let space = alloy();
    let region =
        restricted(&space, json!({"Co": 12.5, "bath": 33.3}), &["quench != 'oil'", "Fe >= Ni"])
            .unwrap();
    for point in region.sample(&mut rng(0), 200) {
        let settings = space.write(&point);
        assert_eq!([&settings["Co"], &settings["Cr"], &settings["bath"]], [12.5, 0.0, 33.3]);
        assert!(
            settings["quench"] == "water"
                && point.values()[0] >= point.values()[1]
                && space.is_legal(&point)
        );
    }
    for (fixed, rules, path, words) in [
        (json!({"bath": 95}), &[][..], "fixed.bath", "widen"),
        (json!({"passes": 2.5}), &[], "fixed.passes", "off its steps"),
        (json!({"bth": 30}), &[], "fixed.bth", "did you mean `bath`"),
        (json!({"bath": 30, "quench": "air"}), &[], "fixed.bath", "the `when` of `bath`"),
        (json!({"Co": 10, "Cr": 10}), &[], "fixed", "\"nonzero(Co, Cr) <= 1\""),
        (json!({"Fe": 41.2}), &[], "fixed", "with `Fe` fixed"),
        (json!({}), &["passes > 1", "Fe + Ni <= 60"], "constraints[1]", "together"),
        (json!({}), &["Fe >"], "constraints[0]", "column 5"),
    ] {
        assert_fault(&restricted(&space, fixed, rules).unwrap_err(), path, words);
    }
}

#[test]
fn a_measured_value_may_lie_between_steps() {
    let space = space(
        json!([alike(1, json!({"step": 0.1}))[0], alike(2, json!({}))[1]]),
        &["x0 + x1 == 1"],
    );
    let region = restricted(&space, json!({"x0": 0.37}), &[]).unwrap();
    let point = region.centre(&mut rng(0)).unwrap();
    assert_eq!(point.values(), [0.37, 0.63]);
    assert!(region.contains(&point));
    assert_eq!(region.enumerate(10), Some(vec![point]));
}

#[test]
fn shared_values_stay_while_the_rest_varies() {
    let space = alloy();
    let region = whole(&space);
    for like in region.sample(&mut rng(0), 10) {
        let points = region.holding(&[0, 6, 8], &like).sample(&mut rng(1), 96);
        let shared = |point: &Point| {
            ["Fe", "furnace", "bath"].map(|name| space.write(point).get(name).cloned())
        };
        assert!(points.iter().all(|point| shared(point) == shared(&like) && space.is_legal(point)));
        assert_eq!(points.iter().collect::<HashSet<_>>().len(), 96);
    }
}

#[test]
fn snapping_moves_little() {
    let space = space(
        alike(4, json!({"step": 0.05})),
        &["x0 + x1 + x2 + x3 == 1", "nonzero(x0, x1, x2, x3) <= 3"],
    );
    let snapped = whole(&space).snap(&[0.55, 0.35, 0.25, 0.05], &mut rng(0)).unwrap();
    assert_eq!(snapped.values(), [0.5, 0.3, 0.2, 0.0]);
    assert_eq!(whole(&space).snap(snapped.values(), &mut rng(0)).as_ref(), Some(&snapped));
    let neighbours = whole(&space).neighbours(&snapped, &mut rng(0));
    for expected in [[0.55, 0.25, 0.2, 0.0], [0.5, 0.3, 0.0, 0.2], [0.7, 0.3, 0.0, 0.0]] {
        assert!(neighbours.iter().any(|point| point.values() == expected), "{expected:?}");
    }
}
