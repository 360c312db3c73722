//! A periodic parameter as the model sees it: a point on the circle that fits the unit square.
//! So every kernel and every distance goes across the seam. A `turn` is a share of the period.

use std::f64::consts::{PI, TAU};

/// The circle's circumference.
pub const LENGTH: f64 = PI;

pub fn place(turn: f64) -> [f64; 2] {
    let (sin, cos) = (TAU * (turn - 0.5)).sin_cos();
    [0.5 + 0.5 * cos, 0.5 + 0.5 * sin]
}

/// Of the place that is nearest to the first two features. The centre gives half a turn.
pub fn turn(features: &[f64]) -> f64 {
    0.5 + (features[1] - 0.5).atan2(features[0] - 0.5) / TAU
}

/// The slope along the turn, from a gradient at a place.
pub fn slope(place: &[f64], gradient: &[f64]) -> f64 {
    TAU * (gradient[1] * (place[0] - 0.5) - gradient[0] * (place[1] - 0.5))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn turns_come_back_and_slopes_agree_with_differences() {
        let height = |turn: f64| 3.0 * place(turn)[0] - 2.0 * place(turn)[1];
        for at in [0.01, 0.3, 0.5, 0.99] {
            assert!((turn(&place(at)) - at).abs() < 1e-12);
            let difference = (height(at + 1e-6) - height(at - 1e-6)) / 2e-6;
            assert!((slope(&place(at), &[3.0, -2.0]) - difference).abs() < 1e-6);
        }
    }
}
