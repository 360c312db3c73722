//! Which parameters are refused, and with what message.

use super::*;

#[test]
fn each_fault_names_its_field() {
    let float = |fields: Value| alike(1, fields)[0].clone();
    let listed = |kind: &str, values: Value| json!({"name": "c", "type": kind, "values": values});
    let described = |rows: Value| json!({"name": "c", "type": "categorical", "values": ["oil", 2], "descriptors": rows});
    let cases = [
        (float(json!({"name": ""})), "name", "empty"),
        (float(json!({"name": "x".repeat(256)})), "name", "255 bytes"),
        (float(json!({"name": "a\nb"})), "name", "control"),
        (float(json!({"name": "a "})), "name", "space"),
        (float(json!({"min": null})), "min", "needs `min`"),
        (float(json!({"min": 2})), "max", "above"),
        (float(json!({"min": 1})), "max", "constant"),
        (float(json!({"max": 1e308})), "max", "limited"),
        (float(json!({"scale": "log"})), "min", "log scale"),
        (float(json!({"step": 0})), "step", "above 0"),
        (float(json!({"step": 1.5})), "step", "larger"),
        (float(json!({"step": 1e-20})), "step", "too fine"),
        (float(json!({"type": "int", "max": 2.5})), "max", "whole"),
        (float(json!({"type": "int", "step": 0.5})), "step", "whole"),
        (float(json!({"type": "int", "max": 1e17})), "max", "limited"),
        (float(json!({"min": -3, "max": -1, "allow_zero": true})), "allow_zero", "0 or more"),
        (float(json!({"values": [1]})), "values", "ordinal and categorical"),
        (float(json!({"descriptors": {}})), "descriptors", "categorical"),
        (float(json!({"type": "ordinal", "values": [1]})), "min", "float and int"),
        (float(json!({"when": {"x0": [1]}})), "when.x0", "continuous"),
        (float(json!({"when": {"x1": [1]}})), "when.x1", "not a parameter"),
        (float(json!({"type": "int", "when": {"x0": [1]}})), "when", "cycle"),
        (float(json!({"type": "int", "when": {"x0": [7]}})), "when.x0", "outside"),
        (float(json!({"type": "int", "when": {"x0": []}})), "when.x0", "at least one"),
        (listed("categorical", json!([])), "values", "at least one"),
        (listed("categorical", (0..10_001).collect()), "values", "10,000"),
        (listed("categorical", json!([1, 1.0])), "values[1]", "twice"),
        (listed("categorical", json!([1, "1"])), "values[1]", "twice"),
        (listed("categorical", json!(["a", null])), "values[1]", "string, a number or a boolean"),
        (listed("categorical", json!([" "])), "values[0]", "blank"),
        (listed("ordinal", json!([1, "high"])), "values[1]", "all numbers"),
        (described(json!({"oil": [1]})), "descriptors", "2 has no descriptors"),
        (described(json!({"2": [1], "oyl": [2]})), "descriptors.oyl", "did you mean \"oil\""),
        (described(json!({"2": [1], "oil": [2, 3]})), "descriptors.oil", "2 descriptors"),
    ];
    for (parameter, path, words) in cases {
        assert_fault(
            &try_space(json!([parameter]), &[]).unwrap_err(),
            &format!("parameters[0].{path}"),
            words,
        );
    }
}

#[test]
fn faults_of_the_whole_list() {
    assert_fault(&try_space(json!([]), &[]).unwrap_err(), "parameters", "at least one");
    assert_fault(&try_space(alike(2001, json!({})), &[]).unwrap_err(), "parameters", "2,000");
    assert_fault(
        &try_space(alike(2, json!({"name": "a"})), &[]).unwrap_err(),
        "parameters[1].name",
        "two parameters",
    );
    let needs = |name: &str, parent: &str| json!({"name": name, "type": "int", "min": 0, "max": 1, "when": {parent: 1}});
    let fault =
        try_space(json!([needs("a", "b"), needs("b", "c"), needs("c", "b")]), &[]).unwrap_err();
    assert_fault(&fault, "parameters[1].when", "`b` needs `c` needs `b`");
}

#[test]
fn a_definition_prints_as_it_was_written() {
    let written = r#"{"name":"n","type":"int","min":1,"max":512,"scale":"log"}"#;
    assert_eq!(
        serde_json::to_string(&serde_json::from_str::<ParameterSpec>(written).unwrap()).unwrap(),
        written
    );
}

#[test]
fn steps_count_from_min_and_print_cleanly() {
    let printed = |fields: Value| {
        let space = space(alike(1, fields), &[]);
        let points = whole(&space).enumerate(100).unwrap();
        Value::from_iter(points.iter().map(|point| space.write(point)["x0"].clone())).to_string()
    };
    assert_eq!(printed(json!({"max": 0.3, "step": 0.1})), "[0.0,0.1,0.2,0.3]");
    assert_eq!(printed(json!({"min": -0.35, "max": 0.4, "step": 0.2})), "[-0.35,-0.15,0.05,0.25]");
    assert_eq!(
        printed(json!({"type": "int", "min": 3, "max": 12, "step": 4, "allow_zero": true})),
        "[0,3,7,11]"
    );
    assert_eq!(
        printed(json!({"step": 1.0 / 3.0})),
        "[0.0,0.333333333333333,0.666666666666667,1.0]"
    );
    assert_eq!(printed(json!({"min": 1e-30, "max": 3e-30, "step": 1e-30})), "[1e-30,2e-30,3e-30]");
}
