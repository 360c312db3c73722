//! Textbook functions on moved domains, and random families of smooth ones.

use std::f64::consts::{E, PI, TAU};

use crate::axis::{cube, floats};
use crate::draw::{Draw, Matrix, dot, minus, square};
use crate::task::Task;

fn well(x: &[f64], centre: &[f64], curvatures: &[f64]) -> f64 {
    (-x.iter().zip(centre).zip(curvatures).map(|((x, c), k)| k * square(x - c)).sum::<f64>()).exp()
}

pub fn hartmann3(draw: &mut Draw) -> Task {
    const WELLS: [(f64, [f64; 3], [f64; 3]); 4] = [
        (1.0, [0.3689, 0.1170, 0.2673], [3.0, 10.0, 30.0]),
        (1.2, [0.4699, 0.4387, 0.7470], [0.1, 10.0, 35.0]),
        (3.0, [0.1091, 0.8732, 0.5547], [3.0, 10.0, 30.0]),
        (3.2, [0.0381, 0.5743, 0.8828], [0.1, 10.0, 35.0]),
    ];
    let f = |x: &[f64]| WELLS.iter().map(|(depth, centre, k)| -depth * well(x, centre, k)).sum();
    let task = Task::single(cube(3, 0.0, 1.0), 30, f)
        .best(-3.862_779_8, &[0.114_589, 0.555_649, 0.852_547]);
    task.slide(draw).scramble(draw)
}

/// Four Gaussian wells in the unit cube, with depths and widths like those of Hartmann's functions.
pub fn wells(d: usize, budget: usize, draw: &mut Draw) -> Task {
    let centres: Matrix = (0..4).map(|_| draw.uniforms(d, 0.05, 0.95)).collect();
    let mut curvature =
        || if draw.chance(0.15) { draw.uniform(0.05, 1.0) } else { draw.uniform(2.0, 18.0) };
    let curvatures: Matrix = (0..4).map(|_| (0..d).map(|_| curvature()).collect()).collect();
    let (depths, hints) = ([1.0, 1.5, draw.uniform(2.0, 3.0), 3.2], centres.clone());
    let f =
        move |x: &[f64]| (0..4).map(|i| -depths[i] * well(x, &centres[i], &curvatures[i])).sum();
    Task::single(cube(d, 0.0, 1.0), budget, f).searched(&hints, draw)
}

/// A draw of unit variance from a Matérn process, by random features. `degrees` is twice its smoothness.
pub fn matern_surface(
    d: usize,
    degrees: usize,
    length: f64,
    draw: &mut Draw,
) -> impl Fn(&[f64]) -> f64 + use<> {
    const FEATURES: usize = 96;
    let lengths: Vec<f64> = (0..d).map(|_| length * (0.4 * draw.normal()).exp()).collect();
    let mut feature = || {
        let chi = draw.normals(degrees);
        let scale = (degrees as f64 / dot(&chi, &chi)).sqrt();
        let frequency: Vec<f64> =
            lengths.iter().map(|length| scale * draw.normal() / length).collect();
        (frequency, draw.uniform(0.0, TAU))
    };
    let features: Vec<_> = (0..FEATURES).map(|_| feature()).collect();
    move |x| {
        (2.0 / FEATURES as f64).sqrt()
            * features.iter().map(|(w, phase)| (dot(w, x) + phase).cos()).sum::<f64>()
    }
}

pub fn matern(d: usize, degrees: usize, length: f64, budget: usize, draw: &mut Draw) -> Task {
    Task::single(cube(d, 0.0, 1.0), budget, matern_surface(d, degrees, length, draw))
        .searched(&[], draw)
}

pub fn camel(draw: &mut Draw) -> Task {
    let f = |x: &[f64]| {
        let (a, b) = (x[0] * x[0], x[1] * x[1]);
        (4.0 - 2.1 * a + a * a / 3.0) * a + x[0] * x[1] + (4.0 * b - 4.0) * b
    };
    let task = Task::single(floats(&[(-3.0, 3.0), (-2.0, 2.0)]), 25, f);
    task.best(-1.031_628_453_5, &[0.089_842, -0.712_656]).slide(draw).scramble(draw)
}

pub fn goldstein_price(draw: &mut Draw) -> Task {
    let f = |x: &[f64]| {
        let (u, v) = (x[0] + x[1], 2.0 * x[0] - 3.0 * x[1]);
        (1.0 + square(u + 1.0) * (19.0 - 14.0 * u + 3.0 * u * u))
            * (30.0 + v * v * (18.0 - 16.0 * v + 3.0 * v * v))
    };
    Task::single(cube(2, -2.0, 2.0), 35, f).best(3.0, &[0.0, -1.0]).slide(draw).scramble(draw)
}

pub fn levy(d: usize, budget: usize, draw: &mut Draw) -> Task {
    let f = move |x: &[f64]| {
        let w: Vec<f64> = x.iter().map(|v| 1.0 + (v - 1.0) / 4.0).collect();
        let middle: f64 = w[..d - 1]
            .iter()
            .map(|w| square(w - 1.0) * (1.0 + 10.0 * square((PI * w + 1.0).sin())))
            .sum();
        square((PI * w[0]).sin())
            + middle
            + square(w[d - 1] - 1.0) * (1.0 + square((TAU * w[d - 1]).sin()))
    };
    Task::single(cube(d, -10.0, 10.0), budget, f)
        .best(0.0, &vec![1.0; d])
        .slide(draw)
        .scramble(draw)
}

pub fn ackley(d: usize, budget: usize, draw: &mut Draw) -> Task {
    let f = move |x: &[f64]| {
        let waves = x.iter().map(|v| (TAU * v).cos()).sum::<f64>() / d as f64;
        20.0 + E - 20.0 * (-0.2 * (dot(x, x) / d as f64).sqrt()).exp() - waves.exp()
    };
    Task::single(cube(d, -16.0, 16.0), budget, f).best(0.0, &vec![0.0; d]).slide(draw)
}

pub fn styblinski_tang(d: usize, budget: usize, draw: &mut Draw) -> Task {
    let f = |x: &[f64]| x.iter().map(|v| 0.5 * (v.powi(4) - 16.0 * v * v + 5.0 * v)).sum();
    let task = Task::single(cube(d, -5.0, 5.0), budget, f);
    task.best(-39.166_165_703_8 * d as f64, &vec![-2.903_534; d]).crop(draw).scramble(draw)
}

pub fn michalewicz(draw: &mut Draw) -> Task {
    let f = |x: &[f64]| {
        x.iter().zip(1..).map(|(v, i)| -v.sin() * (f64::from(i) * v * v / PI).sin().powi(20)).sum()
    };
    let task = Task::single(cube(3, 0.0, PI), 50, f);
    task.best(-2.760_394_7, &[2.202_906, PI / 2.0, 1.284_992]).crop(draw).scramble(draw)
}

pub fn shekel(draw: &mut Draw) -> Task {
    const HOLES: [([f64; 4], f64); 5] = [
        ([4.0; 4], 0.1),
        ([1.0; 4], 0.2),
        ([8.0; 4], 0.2),
        ([6.0; 4], 0.4),
        ([3.0, 7.0, 3.0, 7.0], 0.4),
    ];
    let f = |x: &[f64]| {
        HOLES.iter().map(|(c, width)| -1.0 / (width + dot(&minus(x, c), &minus(x, c)))).sum()
    };
    let task = Task::single(cube(4, 0.0, 10.0), 60, f);
    task.best(-10.153_199_7, &[4.000_037, 4.000_133, 4.000_037, 4.000_133])
        .slide(draw)
        .scramble(draw)
}
