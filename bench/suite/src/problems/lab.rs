//! Small, noisy and discrete problems like those of a laboratory. Yields are in percent, negated.

use super::classic::matern_surface;
use crate::axis::{Axis, Kind, cube};
use crate::draw::{Draw, Matrix, dot, square};
use crate::task::Task;

/// A full table of results; the last axis varies fastest.
pub fn table(axes: Vec<Axis>, budget: usize, mut result: impl FnMut(&[usize]) -> f64) -> Task {
    let sizes: Vec<usize> = axes.iter().map(|axis| axis.max as usize + 1).collect();
    let levels = |mut cell: usize| {
        let mut levels = vec![0; sizes.len()];
        for (level, size) in levels.iter_mut().zip(&sizes).rev() {
            (*level, cell) = (cell % size, cell / size);
        }
        levels
    };
    let cells: Vec<f64> = (0..sizes.iter().product()).map(|cell| result(&levels(cell))).collect();
    let best =
        (0..cells.len()).min_by(|&a, &b| cells[a].total_cmp(&cells[b])).expect("a table has cells");
    let (optimum, argmin) =
        (cells[best], levels(best).iter().map(|&level| level as f64).collect::<Vec<_>>());
    let f = move |x: &[f64]| {
        cells[x.iter().zip(&sizes).fold(0, |cell, (&level, size)| cell * size + level as usize)]
    };
    Task::single(axes, budget, f).best(optimum, &argmin).tolerance(1.0).batch(5)
}

/// A reaction screen: main effects and pairwise interactions through a saturating link that gives many zeros.
///
/// `interaction` is the spread of all interactions beside that of all main effects. `level` moves the typical yield.
pub fn screen(
    categories: &[usize],
    ordinals: &[usize],
    interaction: f64,
    level: f64,
    draw: &mut Draw,
) -> Task {
    let mut axes: Vec<Axis> =
        categories.iter().map(|&count| Axis::levels(Kind::Category, count)).collect();
    axes.extend(ordinals.iter().map(|&count| Axis::levels(Kind::Ordinal, count)));
    let sizes = [categories, ordinals].concat();
    let mut effects: Matrix = Vec::new();
    for &count in categories {
        // Most levels work about equally well and a few hardly at all. Factors differ in weight.
        let weight = (0.5 * draw.normal()).exp();
        effects.push(
            (0..count)
                .map(|_| weight * (0.6 * draw.normal() + 0.7 * draw.uniform(1.0, 0.0).ln() + 0.7))
                .collect(),
        );
    }
    for &count in ordinals {
        let (peak, weight) = (draw.uniform(-0.2, 1.2), draw.uniform(0.5, 2.0));
        effects.push(
            (0..count)
                .map(|i| weight * (0.3 - square(i as f64 / (count - 1) as f64 - peak)))
                .collect(),
        );
    }
    let spread = effects.iter().map(|e| dot(e, e) / e.len() as f64).sum::<f64>().sqrt();
    let mut pairs = Vec::new();
    for a in 0..sizes.len() {
        for b in 0..a {
            let weight = if a < categories.len() { 1.0 } else { 0.4 } * draw.normal();
            pairs.push((a, b, weight, draw.normals(sizes[a] * sizes[b])));
        }
    }
    let pair_spread = pairs.iter().map(|pair| square(pair.2)).sum::<f64>().sqrt();
    table(axes, 50, |x| {
        let main: f64 = effects.iter().zip(x).map(|(effect, &i)| effect[i]).sum();
        let joint: f64 = pairs
            .iter()
            .map(|(a, b, weight, cells)| weight * cells[x[*a] * sizes[*b] + x[*b]])
            .sum();
        let logit = level
            + 1.4 * (main / spread + interaction * joint / pair_spread)
            + 0.25 * draw.normal();
        -(112.0 / (1.0 + (-logit).exp()) - 12.0).max(0.0)
    })
}

/// A broad hill with rough ground on it.
fn hill(top: Vec<f64>, roughness: f64, draw: &mut Draw) -> impl Fn(&[f64]) -> f64 + use<> {
    let (ground, curvatures) =
        (matern_surface(top.len(), 3, 0.3, draw), draw.uniforms(top.len(), 0.5, 5.0));
    move |x| {
        let distance: f64 =
            x.iter().zip(&top).zip(&curvatures).map(|((x, top), k)| k * square(x - top)).sum();
        -100.0 / (1.0 + (2.0 * distance - 1.0 + roughness * ground(x)).exp())
    }
}

pub fn response(d: usize, roughness: f64, noise: f64, budget: usize, draw: &mut Draw) -> Task {
    let f = hill(draw.uniforms(d, 0.0, 1.0), roughness, draw);
    Task { noise, ..Task::single(cube(d, 0.0, 1.0), budget, f).searched(&[], draw).tolerance(0.5) }
}

/// A response in which more is better, or less, for `steady` of the factors throughout their range.
pub fn trend(d: usize, steady: usize, noise: f64, budget: usize, draw: &mut Draw) -> Task {
    let mut top = draw.uniforms(d, 0.1, 0.9);
    top[..steady].copy_from_slice(&draw.uniforms(steady, 1.0, 1.3));
    let task = Task::single(cube(d, 0.0, 1.0), budget, hill(top, 0.4, draw));
    Task { noise, ..task.searched(&[], draw).scramble(draw).tolerance(0.5) }
}

/// Shares that sum to 1. The best blend often leaves a component out.
pub fn mixture(d: usize, noise: f64, budget: usize, draw: &mut Draw) -> Task {
    let weights: Vec<f64> = draw.uniforms(d, 0.0, 1.0).into_iter().map(square).collect();
    let f = hill(
        weights.iter().map(|w| 1.2 * w / weights.iter().sum::<f64>() - 0.2 / d as f64).collect(),
        0.5,
        draw,
    );
    let task = Task { total: Some(1.0), noise, ..Task::single(cube(d, 0.0, 1.0), budget, f) };
    task.searched(&[], draw).tolerance(0.5)
}
