//! The kernel x·x′, under which a GP is linear regression with standard normal coefficients.

use super::{Gradient, Row};
use crate::numerics::simd::dot;
use crate::numerics::vectors::add_scaled;

pub(in crate::gp) fn forward(Row { x, block, .. }: Row, tape: &mut [f64]) {
    let (units, others) = tape[..block.len].split_at_mut(block.units());
    units.copy_from_slice(&x[..block.units()]);
    others.fill(0.0);
    for (k, x) in x.iter().enumerate() {
        add_scaled(others, &block.coordinate(k)[block.units()..], *x);
    }
}

pub(in crate::gp) fn backward(Row { block, .. }: Row, pull: &[f64], gradient: &mut Gradient) {
    if let Gradient::Point(point) = gradient {
        let (units, others) = pull.split_at(block.units());
        for (k, slope) in point.iter_mut().enumerate() {
            *slope +=
                units.get(k).unwrap_or(&0.0) + dot(others, &block.coordinate(k)[units.len()..]);
        }
    }
}

pub(in crate::gp) fn variance(x: &[f64], pull: f64, gradient: &mut [f64]) -> f64 {
    gradient.iter_mut().zip(x).for_each(|(slope, x)| *slope += 2.0 * pull * x);
    crate::numerics::dot(x, x)
}
