//! Which recipes still count as legal, as they were really run.

use super::*;

/// Whether the space admits `usual` with the changes of `ran`, if it was handed out with those of `suggested`.
fn admits(space: &Space, usual: &Value, ran: Value, suggested: Option<Value>) -> bool {
    let point = |changes: Value| {
        let mut settings = object(usual.clone());
        settings.extend(object(changes));
        space.recall(&settings).unwrap()
    };
    space.admits_run(&point(ran), suggested.map(point).as_ref())
}

fn lab(rules: &[&str]) -> (Space, Value) {
    let parameters = json!([
        {"name": "a", "type": "float", "min": 20, "max": 100},
        {"name": "b", "type": "float", "min": 0, "max": 80, "step": 3},
        {"name": "dope", "type": "float", "min": 5, "max": 35, "allow_zero": true},
        {"name": "kelvin", "type": "float", "min": 295, "max": 305},
        {"name": "rate", "type": "float", "min": 1e-5, "max": 0.1, "scale": "log"},
        {"name": "passes", "type": "int", "min": 1, "max": 1000},
        {"name": "furnace", "type": "ordinal", "values": [800, 950]},
        {"name": "size", "type": "ordinal", "values": ["small", "large"]},
        {"name": "quench", "type": "categorical", "values": ["water", "air"]},
        {"name": "bath", "type": "float", "min": 20, "max": 80, "when": {"quench": "water"}},
    ]);
    let usual = json!({"a": 70, "b": 30, "dope": 0, "kelvin": 300, "rate": 0.01, "passes": 500,
        "furnace": 800, "size": "small", "quench": "air"});
    (space(parameters, rules), usual)
}

#[test]
fn only_floats_may_miss_their_bounds_and_only_just() {
    let (space, usual) = lab(&[]);
    for (name, counted, refused) in [
        ("a", json!([100.3, 19.7]), json!([103, 19, 700])),
        ("b", json!([31.4, 80.2, -0.1]), json!([82, -1])),
        ("dope", json!([0.01, 4.9]), json!([2.5])),
        ("kelvin", json!([305.2]), json!([306])),
        ("rate", json!([0.1005, 0.99e-5]), json!([0.11, 0.5e-5, 0])),
        ("passes", json!([1000]), json!([1001, 0, 500.5])),
        ("furnace", json!([950]), json!([951, 900])),
        ("size", json!(["large"]), json!(["medium"])),
        ("quench", json!(["air"]), json!(["oil", "water"])),
    ] {
        for (values, expected) in [(counted, true), (refused, false)] {
            for value in values.as_array().unwrap() {
                let is_admitted = admits(&space, &usual, json!({name: value}), None);
                assert_eq!(is_admitted, expected, "{name} = {value}");
            }
        }
    }
}

#[test]
fn rules_forgive_measuring_error_but_no_broken_logic() {
    for (rule, counted, refused) in [
        ("a + b == 100", json!({"a": 69.9}), json!({"a": 67})),
        ("a + b == 100", json!({"a": 66, "b": 33}), json!({"a": 73})),
        ("a * b <= 2100", json!({"a": 70.3}), json!({"a": 73})),
        ("a < 70", json!({"a": 70.2}), json!({"a": 70})),
        ("a != 70", json!({"a": 70.1}), json!({})),
        ("passes <= 500", json!({}), json!({"passes": 501})),
        ("quench == 'water' or a <= 70", json!({"a": 70.2}), json!({"a": 75})),
        ("quench == 'air'", json!({}), json!({"quench": "water", "bath": 50})),
        ("b * dope == 0", json!({}), json!({"b": 0.1, "dope": 10})),
        ("nonzero(b, dope) <= 1", json!({}), json!({"b": 0.1, "dope": 10})),
    ] {
        let (space, usual) = lab(&[rule]);
        assert!(admits(&space, &usual, counted.clone(), None), "{rule}: {counted}");
        assert!(!admits(&space, &usual, refused.clone(), None), "{rule}: {refused}");
    }
}

#[test]
fn what_was_suggested_beyond_a_bound_or_rule_is_no_measuring_error() {
    let (space, usual) = lab(&["b + dope <= 40"]);
    for (suggested, ran, expected) in [
        (json!({"a": 100}), json!({"a": 100.3}), true),
        (json!({"a": 100.3}), json!({"a": 100.3}), false),
        (json!({"a": 100.5}), json!({"a": 100.3}), false),
        (json!({"a": 100.3}), json!({"a": 100}), true),
        (json!({"a": 150}), json!({"a": 100.3}), true),
        (json!({"b": 31.4}), json!({"b": 31.4}), true),
        (json!({"dope": 10}), json!({"dope": 10.1}), true),
        (json!({"dope": 10.1}), json!({"dope": 10.1}), false),
        (json!({"dope": 10.1}), json!({"dope": 10.1, "a": 30}), false),
        (json!({"dope": 30}), json!({"dope": 10.1}), true),
        (json!({}), json!({"bath": 50}), true),
        (json!({"bath": 50}), json!({"bath": 50}), false),
    ] {
        let is_admitted = admits(&space, &usual, ran.clone(), Some(suggested.clone()));
        assert_eq!(is_admitted, expected, "{suggested} run as {ran}");
    }
}
