//! Problems with outcome constraints: the CEC 2006 `g` series, two engineering designs and Gramacy's toy.

use std::f64::consts::TAU;

use crate::axis::{Axis, cube, floats};
use crate::draw::{Draw, square};
use crate::task::Task;

/// `worst` is about the worst objective of a feasible point.
fn finish(task: Task, worst: f64, draw: &mut Draw) -> Task {
    let constraints = (task.evaluate)(&task.argmin).len() - 1;
    Task { constraints, worst: Some(worst), ..task }.crop(draw).scramble(draw)
}

pub fn g1(draw: &mut Draw) -> Task {
    let f = |x: &[f64]| {
        let mut values = vec![
            x[..4].iter().map(|v| 5.0 * (v - v * v)).sum::<f64>() - x[4..].iter().sum::<f64>(),
        ];
        values.extend(
            [(0, 1), (0, 2), (1, 2)].map(|(i, j)| 2.0 * (x[i] + x[j]) + x[9 + i] + x[9 + j] - 10.0),
        );
        values.extend((0..3).map(|i| x[9 + i] - 8.0 * x[i]));
        values.extend((0..3).map(|i| x[9 + i] - 2.0 * x[3 + 2 * i] - x[4 + 2 * i]));
        values
    };
    let (mut axes, mut argmin) = (cube(13, 0.0, 1.0), [1.0; 13]);
    axes[9..12].fill(Axis::float(0.0, 100.0));
    argmin[9..12].fill(3.0);
    finish(Task::new(axes, 40, f).best(-15.0, &argmin), 5.0, draw)
}

pub fn g4(draw: &mut Draw) -> Task {
    let f = |x: &[f64]| {
        let u =
            85.334407 + 0.0056858 * x[1] * x[4] + 0.0006262 * x[0] * x[3] - 0.0022053 * x[2] * x[4];
        let v =
            80.51249 + 0.0071317 * x[1] * x[4] + 0.0029955 * x[0] * x[1] + 0.0021813 * x[2] * x[2];
        let w =
            9.300961 + 0.0047026 * x[2] * x[4] + 0.0012547 * x[0] * x[2] + 0.0019085 * x[2] * x[3];
        let cost = 5.3578547 * x[2] * x[2] + 0.8356891 * x[0] * x[4] + 37.293239 * x[0] - 40792.141;
        vec![cost, -u, u - 92.0, 90.0 - v, v - 110.0, 20.0 - w, w - 25.0]
    };
    let axes = floats(&[(78.0, 102.0), (33.0, 45.0), (27.0, 45.0), (27.0, 45.0), (27.0, 45.0)]);
    let argmin = [78.0, 33.0, 29.995_256_025_682, 45.0, 36.775_812_905_788];
    finish(Task::new(axes, 30, f).best(-30_665.538_672, &argmin), -23_000.0, draw)
}

pub fn g6(draw: &mut Draw) -> Task {
    let f = |x: &[f64]| {
        let circle = |centre: f64| square(x[0] - centre) + square(x[1] - 5.0);
        vec![
            (x[0] - 10.0).powi(3) + (x[1] - 20.0).powi(3),
            100.0 - circle(5.0),
            circle(6.0) - 82.81,
        ]
    };
    let task = Task::new(floats(&[(13.0, 100.0), (0.0, 100.0)]), 30, f);
    finish(task.best(-6_961.813_876, &[14.095, 0.842_960_789_215]), -1200.0, draw)
}

pub fn g7(draw: &mut Draw) -> Task {
    let f = |x: &[f64]| {
        let terms =
            [(1., 10.), (4., 5.), (1., 3.), (2., 1.), (5., 0.), (7., 11.), (2., 10.), (1., 7.)];
        let rest: f64 = terms
            .iter()
            .zip(&x[2..])
            .map(|((weight, centre), v)| weight * square(v - centre))
            .sum();
        vec![
            x[0] * x[0] + x[1] * x[1] + x[0] * x[1] - 14.0 * x[0] - 16.0 * x[1] + rest + 45.0,
            4.0 * x[0] + 5.0 * x[1] - 3.0 * x[6] + 9.0 * x[7] - 105.0,
            10.0 * x[0] - 8.0 * x[1] - 17.0 * x[6] + 2.0 * x[7],
            -8.0 * x[0] + 2.0 * x[1] + 5.0 * x[8] - 2.0 * x[9] - 12.0,
            3.0 * square(x[0] - 2.0) + 4.0 * square(x[1] - 3.0) + 2.0 * x[2] * x[2]
                - 7.0 * x[3]
                - 120.0,
            5.0 * x[0] * x[0] + 8.0 * x[1] + square(x[2] - 6.0) - 2.0 * x[3] - 40.0,
            x[0] * x[0] + 2.0 * square(x[1] - 2.0) - 2.0 * x[0] * x[1] + 14.0 * x[4] - 6.0 * x[5],
            0.5 * square(x[0] - 8.0) + 2.0 * square(x[1] - 4.0) + 3.0 * x[4] * x[4] - x[5] - 30.0,
            -3.0 * x[0] + 6.0 * x[1] + 12.0 * square(x[8] - 8.0) - 7.0 * x[9],
        ]
    };
    let argmin = [
        2.171_996_341,
        2.363_683_042,
        8.773_925_739,
        5.095_984_437,
        0.990_654_757,
        1.430_573_929,
        1.321_644_154,
        9.828_725_765,
        8.280_091_589,
        8.375_926_648,
    ];
    finish(Task::new(cube(10, -10.0, 10.0), 50, f).best(24.306_209_07, &argmin), 3000.0, draw)
}

pub fn g10(draw: &mut Draw) -> Task {
    let f = |x: &[f64]| {
        vec![
            x[0] + x[1] + x[2],
            0.0025 * (x[3] + x[5]) - 1.0,
            0.0025 * (x[4] + x[6] - x[3]) - 1.0,
            0.01 * (x[7] - x[4]) - 1.0,
            100.0 * x[0] - x[0] * x[5] + 833.33252 * x[3] - 83333.333,
            x[1] * x[3] - x[1] * x[6] - 1250.0 * x[3] + 1250.0 * x[4],
            x[2] * x[4] - x[2] * x[7] - 2500.0 * x[4] + 1_250_000.0,
        ]
    };
    let axes = [floats(&[(100.0, 1e4), (1e3, 1e4), (1e3, 1e4)]), cube(5, 10.0, 1e3)].concat();
    let argmin = [
        579.306_685_017_98,
        1_359.970_678_079_36,
        5_109.970_657_431_33,
        182.017_699_630_615,
        295.601_173_702_747,
        217.982_300_369_385,
        286.416_525_927_869,
        395.601_173_702_747,
    ];
    finish(Task::new(axes, 50, f).best(7_049.248_020_5, &argmin), 30_000.0, draw)
}

pub fn g24(draw: &mut Draw) -> Task {
    let f = |x: &[f64]| {
        let (a, b) = (x[0], x[1]);
        vec![-a - b, b - 2.0 * square(a * (a - 2.0)) - 2.0, b - 4.0 * square((a - 1.0) * (a - 3.0))]
    };
    let task = Task::new(floats(&[(0.0, 3.0), (0.0, 4.0)]), 25, f);
    finish(task.best(-5.508_013_272, &[2.329_520_197_5, 3.178_493_074_1]), 0.0, draw)
}

pub fn spring(draw: &mut Draw) -> Task {
    let f = |x: &[f64]| {
        let (wire, coil, turns) = (x[0], x[1], x[2]);
        // The shear formula has a pole where the coil is as thin as its wire.
        let shear =
            (4.0 * coil * coil - wire * coil) / (12566.0 * wire.powi(3) * (coil - wire).max(0.01));
        vec![
            (turns + 2.0) * coil * wire * wire,
            1.0 - coil.powi(3) * turns / (71785.0 * wire.powi(4)),
            shear + 1.0 / (5108.0 * wire * wire) - 1.0,
            1.0 - 140.45 * wire / (coil * coil * turns),
            (wire + coil) / 1.5 - 1.0,
        ]
    };
    let task = Task::new(floats(&[(0.05, 0.2), (0.25, 1.3), (2.0, 15.0)]), 40, f);
    finish(task.best(0.012_665_233, &[0.051_689_061, 0.356_717_736, 11.288_966]), 0.2, draw)
}

#[expect(clippy::approx_constant, reason = "the published optimum is for 0.7854, not for π/4")]
pub fn speed_reducer(draw: &mut Draw) -> Task {
    let f = |x: &[f64]| {
        let (face, module, teeth) = (x[0], x[1], x[2]);
        let gears =
            0.7854 * face * module * module * (3.3333 * teeth * teeth + 14.9334 * teeth - 43.0934);
        let shaft = |length: f64, d: f64| d * d * (7.4777 * d + 0.7854 * length - 1.508 * face);
        let bend = |length: f64, d: f64| 1.93 * length.powi(3) / (module * teeth * d.powi(4)) - 1.0;
        let stress = |length: f64, d: f64, load: f64| {
            (square(745.0 * length / (module * teeth)) + load).sqrt() / d.powi(3)
        };
        vec![
            gears + shaft(x[3], x[5]) + shaft(x[4], x[6]),
            27.0 / (face * module * module * teeth) - 1.0,
            397.5 / (face * square(module * teeth)) - 1.0,
            bend(x[3], x[5]),
            bend(x[4], x[6]),
            stress(x[3], x[5], 16.9e6) / 110.0 - 1.0,
            stress(x[4], x[6], 157.5e6) / 85.0 - 1.0,
            5.0 * module / face - 1.0,
            (1.5 * x[5] + 1.9) / x[3] - 1.0,
            (1.1 * x[6] + 1.9) / x[4] - 1.0,
        ]
    };
    let axes = floats(&[
        (2.6, 3.6),
        (0.7, 0.8),
        (17.0, 28.0),
        (7.3, 8.3),
        (7.8, 8.3),
        (2.9, 3.9),
        (5.0, 5.5),
    ]);
    let argmin = [3.5, 0.7, 17.0, 7.3, 7.8, 3.350_214_67, 5.286_683_23];
    finish(Task::new(axes, 35, f).best(2_996.348_165, &argmin), 6000.0, draw)
}

pub fn gramacy(draw: &mut Draw) -> Task {
    let f = |x: &[f64]| {
        let (a, b) = (x[0], x[1]);
        vec![a + b, 1.5 - a - 2.0 * b - 0.5 * (TAU * (a * a - 2.0 * b)).sin(), a * a + b * b - 1.5]
    };
    finish(
        Task::new(cube(2, 0.0, 1.0), 30, f).best(0.599_788_05, &[0.195_122_69, 0.404_665_36]),
        1.75,
        draw,
    )
}
