//! Problems with several objectives. The thresholds are the reference point of the hypervolume.

use std::f64::consts::{FRAC_PI_2, PI, SQRT_2};

use crate::axis::{cube, floats};
use crate::draw::{Draw, dot, mean, minus, square};
use crate::task::Task;

fn finish(task: Task, reference: &[f64], hypervolume: f64, draw: &mut Draw) -> Task {
    let constraints = (task.evaluate)(&task.sample(draw)).len() - reference.len();
    Task { constraints, reference: reference.to_vec(), optimum: -hypervolume, ..task }
        .scramble(draw)
}

/// The front lies on a face of the box.
pub fn zdt2(draw: &mut Draw) -> Task {
    let f = |x: &[f64]| {
        let g = 1.0 + 9.0 * mean(&x[1..]);
        vec![x[0], g - x[0] * x[0] / g]
    };
    finish(Task::new(cube(4, 0.0, 1.0), 35, f), &[1.1, 2.0], 2.2 - 2.0 / 3.0, draw)
}

/// A front in five pieces, moved inside the box.
pub fn zdt3(draw: &mut Draw) -> Task {
    let best = draw.uniforms(3, 0.1, 0.9);
    let f = move |x: &[f64]| {
        let away = minus(&x[1..], &best);
        let g = 1.0 + 9.0 * dot(&away, &away);
        vec![x[0], g - (g * x[0]).sqrt() - x[0] * (10.0 * PI * x[0]).sin()]
    };
    finish(Task::new(cube(4, 0.0, 1.0), 45, f), &[1.1, 1.1], 1.331_763, draw)
}

pub fn dtlz1(draw: &mut Draw) -> Task {
    let best = draw.uniforms(3, 0.2, 0.8);
    let f = move |x: &[f64]| {
        let g: f64 = minus(&x[1..], &best)
            .iter()
            .map(|v| 100.0 * (1.0 + v * v - (20.0 * PI * v).cos()))
            .sum();
        vec![0.5 * x[0] * (1.0 + g), 0.5 * (1.0 - x[0]) * (1.0 + g)]
    };
    finish(Task::new(cube(4, 0.0, 1.0), 40, f), &[150.0, 150.0], 22_500.0 - 0.125, draw)
}

/// DTLZ2's objectives, whose front is the unit sphere, reached where the last inputs equal `best`.
fn sphere(x: &[f64], best: &[f64]) -> Vec<f64> {
    let (angles, rest) = x.split_at(x.len() - best.len());
    let away = minus(rest, best);
    let mut radius = 1.0 + dot(&away, &away);
    let mut values = Vec::new();
    for angle in angles {
        values.push(radius * (FRAC_PI_2 * angle).sin());
        radius *= (FRAC_PI_2 * angle).cos();
    }
    values.push(radius);
    values
}

pub fn concave(objectives: usize, d: usize, budget: usize, draw: &mut Draw) -> Task {
    let best = draw.uniforms(d + 1 - objectives, 0.15, 0.85);
    // The volume of the unit ball's positive part shrinks by this factor with every second dimension.
    let ball: f64 = (2..=objectives).rev().step_by(2).map(|m| FRAC_PI_2 / m as f64).product();
    let task = Task::new(cube(d, 0.0, 1.0), budget, move |x| sphere(x, &best));
    finish(task, &vec![1.2; objectives], 1.2f64.powi(objectives as i32) - ball, draw)
}

pub fn convex(draw: &mut Draw) -> Task {
    let best = draw.uniforms(3, 0.15, 0.85);
    let f = move |x: &[f64]| {
        sphere(x, &best).iter().zip([2, 4, 4]).map(|(v, power)| v.powi(power)).collect()
    };
    finish(Task::new(cube(5, 0.0, 1.0), 40, f).batch(4), &[1.1; 3], 1.331 - 1.0 / 30.0, draw)
}

pub fn dtlz7(draw: &mut Draw) -> Task {
    let f = |x: &[f64]| {
        let dips: f64 = x[..2].iter().map(|v| v * (1.0 + (3.0 * PI * v).sin())).sum();
        vec![x[0], x[1], 3.0 * (2.0 + 9.0 * mean(&x[2..])) - dips]
    };
    finish(Task::new(cube(5, 0.0, 1.0), 40, f), &[1.1, 1.1, 8.0], 4.39594, draw)
}

pub fn branin_currin(draw: &mut Draw) -> Task {
    let f = |x: &[f64]| {
        let (a, u, v) = (x[0], 15.0 * x[0] - 5.0, 15.0 * x[1]);
        let valley = v - 5.1 * square(u / (2.0 * PI)) + 5.0 * u / PI - 6.0;
        let ratio = (((2300.0 * a + 1900.0) * a + 2092.0) * a + 60.0)
            / (((100.0 * a + 500.0) * a + 4.0) * a + 20.0);
        let damping = 1.0 - (-0.5 / x[1].abs()).exp();
        vec![valley * valley + 10.0 * (1.0 - 1.0 / (8.0 * PI)) * u.cos() + 10.0, damping * ratio]
    };
    finish(Task::new(cube(2, 0.0, 1.0), 30, f), &[18.0, 6.0], 59.4097, draw)
}

pub fn vehicle_safety(draw: &mut Draw) -> Task {
    let f = |x: &[f64]| {
        let (a, b, c, d, e) = (x[0], x[1], x[2], x[3], x[4]);
        let mass = 1640.2823 + dot(x, &[2.3573285, 2.3220035, 4.5688768, 7.7213633, 4.4559504]);
        let acceleration = 6.5856
            + dot(x, &[1.15, -1.0427, 0.9738, 0.8364])
            + dot(
                &[a * d, a * e, b * d, a * a, c * c, d * d],
                &[-0.3695, 0.0861, 0.3628, -0.1106, -0.3437, 0.1764],
            );
        let intrusion = -0.0551
            + dot(x, &[0.0181, 0.1024, 0.0421])
            + dot(&[a * b, b * c, b * d, c * d], &[-0.0073, 0.024, -0.0118, -0.0204])
            + dot(&[c * e, b * b, d * d], &[-0.008, -0.0241, 0.0109]);
        vec![mass, acceleration, intrusion]
    };
    finish(Task::new(cube(5, 1.0, 3.0), 35, f), &[1700.0, 11.5, 0.28], 39.4427, draw)
}

pub fn osy(draw: &mut Draw) -> Task {
    let f = |x: &[f64]| {
        let away = minus(&x[1..5], &[2.0, 1.0, 4.0, 1.0]);
        vec![
            -25.0 * square(x[0] - 2.0) - dot(&away, &away),
            dot(x, x),
            2.0 - x[0] - x[1],
            x[0] + x[1] - 6.0,
            x[1] - x[0] - 2.0,
            x[0] - 3.0 * x[1] - 2.0,
            square(x[2] - 3.0) + x[3] - 4.0,
            4.0 - square(x[4] - 3.0) - x[5],
        ]
    };
    let axes = floats(&[(0.0, 10.0), (0.0, 10.0), (1.0, 5.0), (0.0, 6.0), (1.0, 5.0), (0.0, 10.0)]);
    finish(Task { worst: Some(0.0), ..Task::new(axes, 40, f) }, &[-75.0, 75.0], 10108.5, draw)
}

pub fn bnh(draw: &mut Draw) -> Task {
    let f = |x: &[f64]| {
        let from = |a: f64, b: f64| square(x[0] - a) + square(x[1] - b);
        vec![4.0 * from(0.0, 0.0), from(5.0, 5.0), from(5.0, 0.0) - 25.0, 7.7 - from(8.0, -3.0)]
    };
    finish(Task::new(floats(&[(0.0, 5.0), (0.0, 3.0)]), 25, f), &[140.0, 50.0], 5285.37, draw)
}

/// The four-bar truss: volume against displacement.
pub fn truss(draw: &mut Draw) -> Task {
    let f = |x: &[f64]| {
        let volume = 200.0 * (2.0 * x[0] + SQRT_2 * x[1] + x[2].sqrt() + x[3]);
        vec![volume, 0.02 * (1.0 / x[0] + SQRT_2 / x[1] - SQRT_2 / x[2] + 1.0 / x[3])]
    };
    let axes = floats(&[(1.0, 3.0), (SQRT_2, 3.0), (SQRT_2, 3.0), (1.0, 3.0)]);
    finish(Task::new(axes, 30, f), &[3000.0, 0.042], 49.4481, draw)
}
