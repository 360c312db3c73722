//! Designs and samples are spread evenly, with and without rules.

use std::collections::HashSet;

use asktell_core::Design;

use super::*;

const DESIGNS: [Design; 3] = [Design::Sobol, Design::LatinHypercube, Design::Random];

/// A large design and a large sample.
fn draws(space: &Space) -> [Vec<Point>; 2] {
    let sets = [
        whole(space).design(Design::Sobol, 1, 0, 2000, 2000),
        whole(space).sample(&mut rng(1), 8000),
    ];
    assert!(sets.iter().flatten().all(|point| space.is_legal(point)));
    sets
}

#[test]
fn a_design_does_not_depend_on_how_it_is_asked_for() {
    let space = alloy();
    for design in DESIGNS {
        let singly: Vec<Point> =
            (0..25).flat_map(|index| whole(&space).design(design, 3, index, 1, 10)).collect();
        assert_eq!(singly, whole(&space).design(design, 3, 0, 25, 10));
        assert_ne!(singly, whole(&space).design(design, 4, 0, 25, 10));
    }
}

#[test]
fn strata_are_filled_in_high_dimensions_and_late_in_the_sequence() {
    let space = space(alike(600, json!({})), &[]);
    for (design, start) in
        [(Design::Sobol, 0), (Design::Sobol, 1 << 16), (Design::LatinHypercube, 32)]
    {
        let points = whole(&space).design(design, 5, start, 16, 16);
        let strata = |at: usize| {
            points.iter().map(|point| (point.values()[at] * 16.0) as u8).collect::<Vec<_>>()
        };
        assert!((0..600).all(|at| HashSet::<u8>::from_iter(strata(at)).len() == 16));
        assert_ne!(strata(0), strata(256));
    }
    let at = |start: usize| whole(&space).design(Design::Sobol, 5, start, 1, 1);
    assert_ne!(at(0), at(1 << 16));
}

#[test]
fn the_columns_of_a_latin_hypercube_are_unrelated() {
    let space = space(alike(2, json!({})), &[]);
    let points = whole(&space).design(Design::LatinHypercube, 0, 0, 6000, 6);
    for (a, b) in (0..6).flat_map(|a| (0..6).map(move |b| (a, b))) {
        let share =
            mean(&points, |x| f64::from((x[0] * 6.0) as u8 == a && (x[1] * 6.0) as u8 == b));
        assert_near(share * 36.0, 1.0, 0.3);
    }
}

#[test]
fn categories_are_balanced() {
    let parameters = json!([{"name": "c", "type": "categorical", "values": [1, 2, 3, 4, 5, 6, 7]}, alike(1, json!({}))[0]]);
    for rules in [&[][..], &["c == 1 or x0 <= 0.2"]] {
        let space = space(parameters.clone(), rules);
        for design in [Design::Sobol, Design::LatinHypercube] {
            for run in whole(&space).design(design, 2, 0, 21, 10).chunks(7) {
                assert_eq!(
                    run.iter().map(|point| point.values()[0] as u8).collect::<HashSet<_>>().len(),
                    7
                );
            }
        }
    }
}

#[test]
fn log_integers_favour_small_values() {
    for points in
        draws(&space(alike(1, json!({"type": "int", "min": 1, "max": 1000, "scale": "log"})), &[]))
    {
        assert_near(mean(&points, |x| f64::from(x[0] <= 22.0)), 0.5, 0.02);
    }
}

#[test]
fn mixtures_are_uniform() {
    for (parts, fields) in [(5, json!({})), (5, json!({"step": 0.005})), (20, json!({}))] {
        let n = parts as f64;
        for points in
            draws(&space(alike(parts, fields), &[&format!("{} == 1", joined(parts, " + "))]))
        {
            for part in 0..parts {
                // Each part follows a beta distribution with shapes 1 and n - 1.
                assert_near(mean(&points, |x| x[part]), 1.0 / n, 0.08 / n);
                assert_near(mean(&points, |x| x[part] * x[part]) * n * (n + 1.0) / 2.0, 1.0, 0.2);
            }
        }
    }
}

#[test]
fn thin_regions_are_uniform() {
    for parts in [4, 10] {
        for points in
            draws(&space(alike(parts, json!({})), &[&format!("{} <= 1", joined(parts, " + "))]))
        {
            assert_near(
                mean(&points, |x| 1.0 - x.iter().sum::<f64>()),
                1.0 / (parts + 1) as f64,
                0.012,
            );
        }
    }
    for points in draws(&space(alike(5, json!({})), &[&joined(5, " <= ")])) {
        (0..5).for_each(|at| assert_near(mean(&points, |x| x[at]), (at + 1) as f64 / 6.0, 0.025));
    }
    // The squared radius in a ball of n dimensions averages n / (n + 2).
    for points in draws(&space(alike(6, json!({})), &[&format!("{}^2 <= 1", joined(6, "^2 + "))])) {
        assert_near(mean(&points, |x| x.iter().map(|x| x * x).sum()), 0.75, 0.02);
    }
    for points in draws(&space(
        alike(4, json!({})),
        &["x0 + x1 + x2 + x3 == 1", "x0 + x1 == 0.4", "x0 == x2"],
    )) {
        assert_near(mean(&points, |x| x[0]), 0.2, 0.01);
        assert_near(mean(&points, |x| f64::from(x[0] < 0.1)), 0.25, 0.04);
    }
}

#[test]
fn every_branch_is_reached() {
    for rule in
        ["x0 * x1 == 0", "x0 <= 0.01 or x1 <= 0.01", "nonzero(x0, x1) == 1", "x0^2 + x1^2 == 1"]
    {
        for points in draws(&space(alike(2, json!({})), &[rule])) {
            assert_near(mean(&points, |x| f64::from(x[0] > x[1])), 0.5, 0.08);
        }
    }
}

#[test]
fn sparse_mixtures_have_exact_zeros_and_an_exact_total() {
    for (parts, most) in [(6, 2), (50, 4)] {
        let rules = [
            format!("{} == 1", joined(parts, " + ")),
            format!("nonzero({}) <= {most}", joined(parts, ", ")),
        ];
        for points in draws(&space(alike(parts, json!({})), &[&rules[0], &rules[1]])) {
            let used = |x: &[f64]| x.iter().filter(|&&part| part != 0.0).count();
            assert!(mean(&points, |x| f64::from(used(x) == most)) > 0.4);
            for point in &points {
                let digits =
                    |part: &f64| format!("{part:0<15}").replace('.', "").parse::<u64>().unwrap();
                let x = point.values();
                assert!(used(x) <= most);
                assert!(
                    x.contains(&1.0) || x.iter().map(digits).sum::<u64>() == 10_u64.pow(13),
                    "{x:?}"
                );
            }
            (0..parts)
                .for_each(|part| assert_near(mean(&points, |x| x[part]) * parts as f64, 1.0, 0.5));
        }
    }
}

#[test]
fn large_discrete_spaces_need_no_listing() {
    let levels = json!({"type": "int", "min": 1, "max": 20});
    let space = space(alike(10, levels), &[&format!("{} == 60", joined(10, " + "))]);
    assert_eq!(whole(&space).enumerate(10_000), None);
    for points in draws(&space) {
        assert!(points.iter().all(|point| point.values().iter().sum::<f64>() == 60.0));
        (0..10).for_each(|at| assert_near(mean(&points, |x| x[at]), 6.0, 0.4));
    }
}
