//! Whole-slice arithmetic for random features and joint beliefs. Slices are padded, as in `simd`.

use std::f64::consts::TAU;

use super::simd::{Vector, dispatch, read, splat, write};

/// totals += factor · terms.
pub fn add_scaled(totals: &mut [f64], terms: &[f64], factor: f64) {
    dispatch!(|simd| for (total, term) in write(simd, totals).iter_mut().zip(read(simd, terms)) {
        *total = Vector(simd, *term).mul_add(splat(simd, factor), Vector(simd, *total)).1;
    });
}

/// Replaces each angle, given in turns, by `amplitude` times its cosine.
pub fn cosines(turns: &mut [f64], amplitude: f64) {
    const ROUNDER: f64 = 6_755_399_441_055_744.0; // 1.5 · 2⁵²: adding it drops the fraction
    const TAYLOR: [f64; 14] = {
        let (mut terms, mut k) = ([1.0; 14], 1);
        while k < 14 {
            terms[k] = -terms[k - 1] * TAU * TAU / (2 * k * (2 * k - 1)) as f64;
            k += 1;
        }
        terms
    };
    dispatch!(|simd| for entry in write(simd, turns) {
        let angle = Vector(simd, *entry);
        let rest = angle - (angle + ROUNDER - ROUNDER);
        let (square, mut sum) = (rest * rest, splat(simd, TAYLOR[13]));
        for term in TAYLOR[..13].iter().rev() {
            sum = sum.mul_add(square, splat(simd, *term));
        }
        *entry = (sum * amplitude).1;
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cosines_agree_with_the_standard_library() {
        let turns: Vec<f64> = (-400..400).map(|i| f64::from(i) * 0.0125).collect();
        let mut fast = turns.clone();
        cosines(&mut fast, 2.0);
        for (angle, fast) in turns.iter().zip(fast) {
            assert!((fast - 2.0 * (TAU * angle).cos()).abs() < 1e-13, "at {angle}");
        }
    }
}
