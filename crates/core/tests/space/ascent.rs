//! Local search reaches optima that are known on paper.

use super::*;

/// Climbs towards `top` from several starts, with uneven length scales, and expects each to end at `peak`.
#[track_caller]
fn assert_peak(space: &Space, top: &[f64], peak: &[f64], tolerance: f64) {
    let (region, rng) = (whole(space), &mut rng(1));
    let scales: Vec<f64> = (0..top.len()).map(|at| [1.0, 0.5, 0.7][at % 3]).collect();
    for start in region.sample(rng, 12) {
        let (end, _) = region.ascend(&start, &mut Hill(top.to_vec()), &ascent(&scales), rng);
        let close = end
            .values()
            .iter()
            .zip(peak)
            .all(|(found, expected)| (found - expected).abs() <= tolerance);
        assert!(close && space.is_legal(&end), "from {start:?} to {end:?}, not {peak:?}");
    }
}

#[test]
fn a_bound_is_met_to_the_bit() {
    let parameters = json!([
        {"name": "a", "type": "float", "min": -3.07596, "max": 0.32121},
        {"name": "b", "type": "float", "min": 3e-7, "max": 0.7, "scale": "log"},
        {"name": "c", "type": "float", "min": 0, "max": 0.3, "step": 0.1},
    ]);
    let space = space(parameters, &[]);
    assert_peak(&space, &[2.0; 3], &[0.32121, 0.7, 0.3], 0.0);
    assert_peak(&space, &[-1.0; 3], &[-3.07596, 3e-7, 0.0], 0.0);
}

#[test]
fn discrete_parameters_reach_their_best_levels() {
    let parameters = json!([
        {"name": "a", "type": "int", "min": 0, "max": 1000},
        {"name": "b", "type": "int", "min": 0, "max": 10},
        {"name": "c", "type": "ordinal", "values": [1, 10, 11, 500, 501]},
        {"name": "d", "type": "categorical", "values": ["p", "q", "r"]},
        {"name": "e", "type": "float", "min": 0.5, "max": 1, "allow_zero": true},
    ]);
    assert_peak(
        &space(parameters, &[]),
        &[0.3372, 0.68, 0.7, 1.0, 0.2],
        &[337.0, 7.0, 500.0, 1.0, 0.0],
        0.0,
    );
}

#[test]
fn linear_rules() {
    let three = |rules: &[&str]| space(alike(3, json!({})), rules);
    assert_peak(&three(&["x0 + x1 + x2 == 1"]), &[0.9, 0.5, 0.0], &[0.7, 0.3, 0.0], 1e-5);
    assert_peak(&three(&["x0 + x1 <= 1"]), &[0.9, 0.5, 0.4], &[0.7, 0.3, 0.4], 1e-5);
    assert_peak(&three(&["x0 + x1 <= 1"]), &[0.2, 0.5, 0.4], &[0.2, 0.5, 0.4], 1e-5);
    assert_peak(
        &three(&["x0 + x1 + x2 == 1", "x0 == 2 * x1"]),
        &[0.0; 3],
        &[3.0 / 7.0, 1.5 / 7.0, 2.5 / 7.0],
        1e-5,
    );
    assert_peak(&three(&["x0 <= x1 <= x2"]), &[0.9, 0.5, 0.1], &[0.5; 3], 1e-5);
    assert_peak(
        &three(&["x0 + x1 <= 1", "x0 + 1.02 * x1 <= 1.01"]),
        &[0.9, 0.904, 0.0],
        &[0.5, 0.5, 0.0],
        1e-5,
    );
}

#[test]
fn nonlinear_rules() {
    let two = |rule: &str| space(alike(2, json!({})), &[rule]);
    assert_peak(&two("x0^2 + x1^2 <= 1"), &[1.2, 1.6], &[0.6, 0.8], 1e-4);
    assert_peak(&two("x0^2 + x1^2 == 1"), &[0.3, 0.4], &[0.6, 0.8], 1e-4);
    assert_peak(&two("x0 * x1 >= 0.25"), &[0.0, 0.0], &[0.5, 0.5], 1e-4);
    assert_peak(&two("abs(x0 - x1) <= 0.2"), &[1.0, 0.0], &[0.6, 0.4], 1e-4);
}

#[test]
fn stepped_and_sparse_mixtures() {
    let total = format!("{} == 100", joined(5, " + "));
    let stepped = space(alike(5, json!({"max": 100, "step": 0.5})), &[&total]);
    assert_peak(&stepped, &[0.412, 0.309, 0.2, 0.079, -0.3], &[41.0, 31.0, 20.0, 8.0, 0.0], 0.0);

    let (total, count) =
        (format!("{} == 1", joined(8, " + ")), format!("nonzero({}) <= 2", joined(8, ", ")));
    let top = [0.1, 0.0, 0.5, 0.05, 0.0, 0.3, 0.05, 0.0];
    assert_peak(
        &space(alike(8, json!({})), &[&total, &count]),
        &top,
        &[0.0, 0.0, 0.6, 0.0, 0.0, 0.4, 0.0, 0.0],
        1e-5,
    );
}
