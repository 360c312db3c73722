//! Reading and writing the settings of a trial.

use asktell_core::Edge;

use super::*;

/// A legal alloy with these changes.
fn recipe(changes: Value) -> Settings {
    let mut settings = object(json!({
        "Fe": 40.0, "Ni": 40.0, "Co": 20.0, "Cr": 0.0, "anneal time (h)": 1.0, "passes": 8, "furnace": 950, "quench": "air"
    }));
    settings.extend(object(changes));
    settings
}

#[test]
fn legal_settings_come_back_as_they_were() {
    let (point, warnings) =
        alloy().read(&recipe(json!({"passes": 8.0, "furnace": 950.0, "bath": null}))).unwrap();
    assert_eq!((alloy().write(&point), warnings), (recipe(json!({})), vec![]));
    let encoded = features(&alloy(), &point);
    let expected =
        [7.0 / 11.0, 7.0 / 11.0, 20.0 / 35.0, 0.0, 1.0 / 3.0, 1.0, 0.5, 2.0, 0.0, 0.0, 0.5];
    assert_eq!(encoded.len(), expected.len());
    encoded.iter().zip(expected).for_each(|(&found, expected)| assert_near(found, expected, 1e-12));
}

#[test]
fn what_was_really_run_is_kept_with_a_warning() {
    let space = alloy();
    for (changes, words) in [
        (json!({"passes": 95}), "outside its bounds of 1 to 8"),
        (json!({"Fe": 40.2, "Ni": 39.8}), "off its steps of 0.5 from 5"),
        (json!({"Fe": 39.5}), "\"Fe + Ni + Co + Cr == 100\" is broken"),
        (json!({"furnace": 900}), "not listed"),
        (json!({"bath": 30.0}), "`when` does not hold"),
    ] {
        let (point, warnings) = space.read(&recipe(changes.clone())).unwrap();
        assert!(warnings[0].contains(words), "{warnings:?}");
        assert_eq!(space.write(&point), recipe(changes.clone()));
        assert!(!space.is_legal(&point) && space.read_legal(&recipe(changes)).is_err());
    }
}

#[test]
fn settings_that_cannot_be_placed_are_errors() {
    for (changes, path, words) in [
        (json!({"pases": 1}), "pases", "did you mean `passes`"),
        (json!({"quench": "Oil"}), "quench", "did you mean \"oil\""),
        (json!({"quench": "oil"}), "bath", "missing"),
        (json!({"Fe": "40"}), "Fe", "takes a number"),
    ] {
        assert_fault(&alloy().read(&recipe(changes)).unwrap_err(), path, words);
    }
}

#[test]
fn float_noise_is_the_step_that_was_meant() {
    let space = space(alike(2, json!({"step": 0.1})), &["x0 + x1 == 0.6"]);
    assert_eq!(
        space.read_legal(&object(json!({"x0": 0.1 * 3.0, "x1": 0.3}))).unwrap().values(),
        [0.3, 0.3]
    );
}

#[test]
fn history_survives_an_edit() {
    let space = alloy();
    let encode = |changes: Value| features(&space, &space.recall(&recipe(changes)).unwrap());
    let (brine, salt) =
        (encode(json!({"quench": "brine", "removed": 1})), encode(json!({"quench": "salt"})));
    assert!(brine[7] > 2.0 && salt[7] > 2.0 && brine[7] != salt[7]);
    assert_eq!(brine, encode(json!({"quench": "brine"})));
    assert_eq!(encode(json!({"furnace": 875}))[6], 0.25);
    assert_eq!(encode(json!({"passes": 15}))[5], 2.0);
    assert!(encode(json!({"passes": 1e300}))[5].powi(4).is_finite());
    assert!(encode(json!({"anneal time (h)": 0}))[4].is_finite());
    assert_eq!(space.recall(&recipe(json!({"Fe": "much"}))), None);
}

#[test]
fn spreadsheet_cells() {
    let values = json!(["THF", "thf", "Water", "007", 2.5, true]);
    let space = space(
        json!([{"name": "c", "type": "categorical", "values": values}, alike(1, json!({"type": "int"}))[0]]),
        &[],
    );
    assert_eq!((space.is_numeric(0), space.is_numeric(1)), (false, true));
    for (text, number, value) in [
        ("thf", None, json!("thf")),
        (" WATER ", None, json!("Water")),
        ("2,5", Some(2.5), json!(2.5)),
        ("7", Some(7.0), json!("007")),
        ("TRUE", None, json!(true)),
    ] {
        assert_eq!(space.read_cell(0, text, number), Ok(value));
    }
    assert_fault(&space.read_cell(0, "Thf", None).unwrap_err(), "c", "did you mean");
    assert_eq!(space.read_cell(1, "1.0", Some(1.0)), Ok(json!(1)));
    assert_fault(&space.read_cell(1, "one", None).unwrap_err(), "x0", "takes a number");
}

#[test]
fn edges_are_found() {
    let space = alloy();
    let point = space.recall(&recipe(json!({"Fe": 5}))).unwrap();
    let edges: Vec<_> =
        (0..space.len()).filter_map(|index| Some((index, space.edge(&point, index)?))).collect();
    assert_eq!(edges, [(0, Edge::Lower), (5, Edge::Upper)]);
}
