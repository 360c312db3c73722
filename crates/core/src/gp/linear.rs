//! The kernel x·x′, under which a GP is linear regression with standard normal coefficients.

use super::kernel::{Gradient, Row};
use crate::math::simd::dot;
use crate::math::vectors::add_scaled;

pub(super) fn forward(Row { x, block, .. }: Row, tape: &mut [f64]) {
    let values = &mut tape[..block.len];
    values.fill(0.0);
    x.iter().enumerate().for_each(|(k, x)| add_scaled(values, block.coordinate(k), *x));
}

pub(super) fn backward(Row { block, .. }: Row, pull: &[f64], gradient: &mut Gradient) {
    if let Gradient::Point(point) = gradient {
        for (k, slope) in point.iter_mut().enumerate() {
            *slope += dot(pull, block.coordinate(k));
        }
    }
}

pub(super) fn variance(x: &[f64], pull: f64, gradient: &mut [f64]) -> f64 {
    gradient.iter_mut().zip(x).for_each(|(slope, x)| *slope += 2.0 * pull * x);
    crate::math::dot(x, x)
}
