//! Optima on faces and corners, and plateaus.

use crate::axis::cube;
use crate::draw::{Draw, dot, minus, rotate, square};
use crate::task::Task;

/// A rotated bowl with this condition number, 0 at `best`.
fn bowl(best: &[f64], condition: f64, draw: &mut Draw) -> impl Fn(&[f64]) -> f64 + use<> {
    let (best, rotation) = (best.to_vec(), draw.rotation(best.len()));
    move |x| {
        let z = rotate(&rotation, &minus(x, &best));
        z.iter()
            .enumerate()
            .map(|(i, v)| condition.powf(i as f64 / (z.len() - 1) as f64) * v * v)
            .sum()
    }
}

/// A bowl that still slopes outwards where it meets `active` of the bounds.
pub fn face(d: usize, active: usize, budget: usize, draw: &mut Draw) -> Task {
    let mut best = draw.uniforms(d, 0.1, 0.9);
    best[..active].fill(0.0);
    let (bowl, slopes) = (bowl(&best, 20.0, draw), draw.uniforms(active, 0.5, 4.0));
    let f = move |x: &[f64]| (bowl(x) + dot(&slopes, x)).ln_1p();
    Task::single(cube(d, 0.0, 1.0), budget, f).best(0.0, &best).scramble(draw)
}

/// The best corner competes with a wide, shallower dip inside.
pub fn corner(draw: &mut Draw) -> Task {
    let dip = bowl(&draw.uniforms(4, 0.4, 0.8), 4.0, draw);
    let slopes = draw.uniforms(4, 0.5, 2.0);
    let f = move |x: &[f64]| dot(&slopes, x).tanh() * (1.0 - 0.6 * (-4.0 * dip(x)).exp());
    Task::single(cube(4, 0.0, 1.0), 35, f).best(0.0, &[0.0; 4]).scramble(draw)
}

/// Exactly flat outside one basin.
pub fn plateau(draw: &mut Draw) -> Task {
    let best = draw.uniforms(3, 0.15, 0.85);
    let bowl = bowl(&best, 4.0, draw);
    Task::single(cube(3, 0.0, 1.0), 40, move |x| bowl(x).min(0.25)).best(0.0, &best)
}

/// Flat rings around the optimum, as when a result is read off a coarse scale.
pub fn terraces(draw: &mut Draw) -> Task {
    let best = draw.uniforms(4, 0.1, 0.9);
    let bowl = bowl(&best, 10.0, draw);
    Task::single(cube(4, 0.0, 1.0), 40, move |x| square((8.0 * bowl(x).sqrt()).floor()))
        .best(0.0, &best)
        .tolerance(0.5)
}
