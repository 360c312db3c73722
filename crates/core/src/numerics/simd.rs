//! Vectors as wide as the processor has, chosen at run time, with ordinary operators.
//!
//! Slices given to these functions are padded to a multiple of [`LANES`], so no loop has a tail.

use std::ops::{Add, Mul, Sub};

use pulp::Simd;

/// The width of the widest vector.
pub const LANES: usize = 8;

pub fn padded(len: usize) -> usize {
    len.next_multiple_of(LANES)
}

/// Compiles `body` once for each instruction set and runs the best that the processor has.
/// Whatever `body` calls with `simd` must be `#[inline(always)]`, or it is built without that set.
macro_rules! dispatch {
    (|$simd:ident| $body:expr) => {
        match pulp::Arch::new() {
            #[cfg(target_arch = "x86_64")]
            pulp::Arch::V4($simd) => pulp::Simd::vectorize(
                $simd,
                #[inline(always)]
                || $body,
            ),
            #[cfg(target_arch = "x86_64")]
            pulp::Arch::V3($simd) => pulp::Simd::vectorize(
                $simd,
                #[inline(always)]
                || $body,
            ),
            #[cfg(target_arch = "aarch64")]
            pulp::Arch::Neon($simd) => $body,
            _ => {
                let $simd = pulp::Scalar::new();
                $body
            }
        }
    };
}
pub(crate) use dispatch;

#[derive(Clone, Copy)]
pub struct Vector<S: Simd>(pub S, pub S::f64s);

#[inline(always)]
pub fn splat<S: Simd>(simd: S, value: f64) -> Vector<S> {
    Vector(simd, simd.splat_f64s(value))
}

#[inline(always)]
pub fn read<S: Simd>(_: S, values: &[f64]) -> &[S::f64s] {
    S::as_simd_f64s(values).0
}

#[inline(always)]
pub fn write<S: Simd>(_: S, values: &mut [f64]) -> &mut [S::f64s] {
    S::as_mut_simd_f64s(values).0
}

macro_rules! operator {
    ($trait:ident, $method:ident, $instruction:ident) => {
        impl<S: Simd> $trait for Vector<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0, self.0.$instruction(self.1, other.1))
            }
        }
        impl<S: Simd> $trait<f64> for Vector<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: f64) -> Self {
                self.$method(splat(self.0, other))
            }
        }
    };
}
operator!(Add, add, add_f64s);
operator!(Sub, sub, sub_f64s);
operator!(Mul, mul, mul_f64s);

impl<S: Simd> Vector<S> {
    /// `self * factor + term`, fused where the processor can.
    #[inline(always)]
    pub fn mul_add(self, factor: Self, term: Self) -> Self {
        Self(self.0, self.0.mul_add_e_f64s(self.1, factor.1, term.1))
    }

    #[inline(always)]
    pub fn at_most(self, limit: f64) -> Self {
        Self(self.0, self.0.min_f64s(self.1, self.0.splat_f64s(limit)))
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Self(self.0, self.0.sqrt_f64s(self.1))
    }

    #[inline(always)]
    pub fn sum(self) -> f64 {
        self.0.reduce_sum_f64s(self.1)
    }

    /// e^(−self) for `self` ≥ 0, to a few units in the last place. It levels off at e⁻¹⁰⁰, so that
    /// products of results stay clear of the slow subnormal numbers.
    #[inline(always)]
    pub fn decay(self) -> Self {
        const ROUNDER: f64 = 6_755_399_441_055_744.0; // 1.5 · 2⁵²: adding it drops the fraction
        const LN_2_HIGH: f64 = 0.693_147_180_369_123_8;
        const LN_2_LOW: f64 = 1.908_214_929_270_587_7e-10;
        const TAYLOR: [f64; 14] = {
            let (mut terms, mut k) = ([1.0; 14], 1);
            while k < 14 {
                terms[k] = terms[k - 1] / k as f64;
                k += 1;
            }
            terms
        };
        let simd = self.0;
        let x = self.at_most(100.0);
        let halvings =
            x.mul_add(splat(simd, std::f64::consts::LOG2_E), splat(simd, ROUNDER)) - ROUNDER;
        let rest = halvings.mul_add(splat(simd, LN_2_LOW), halvings * LN_2_HIGH - x);
        // Even and odd powers apart: two short chains of dependent steps instead of one long one.
        let square = rest * rest;
        let (mut even, mut odd) = (splat(simd, TAYLOR[12]), splat(simd, TAYLOR[13]));
        for k in (0..6).rev() {
            even = even.mul_add(square, splat(simd, TAYLOR[2 * k]));
            odd = odd.mul_add(square, splat(simd, TAYLOR[2 * k + 1]));
        }
        // Adding 2²⁰ leaves the biased exponent in the low bits of the upper 32; a shift puts it in place.
        let mut power = [(splat(simd, 1_048_576.0 + 1023.0) - halvings).1];
        for words in pulp::bytemuck::cast_slice_mut::<_, S::u32s>(&mut power) {
            *words = simd.wrapping_dyn_shl_u32s(*words, simd.splat_u32s(20));
        }
        odd.mul_add(rest, even) * Self(simd, power[0])
    }
}

#[inline(always)]
pub fn dot_with<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> f64 {
    let mut total = splat(simd, 0.0);
    for (a, b) in read(simd, a).iter().zip(read(simd, b)) {
        total = Vector(simd, *a).mul_add(Vector(simd, *b), total);
    }
    total.sum()
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    dispatch!(|simd| dot_with(simd, a, b))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decay_agrees_with_the_standard_library() {
        let inputs: Vec<f64> = (0..4000).map(|i| i as f64 * 0.0249).collect();
        let mut outputs = inputs.clone();
        dispatch!(|simd| for x in write(simd, &mut outputs) {
            *x = Vector(simd, *x).decay().1;
        });
        for (x, fast) in inputs.iter().zip(outputs) {
            let scalar = splat(pulp::Scalar::new(), *x).decay().1;
            assert!((fast / (-x).exp() - 1.0).abs() < 1e-15, "at {x}");
            assert!((scalar / (-x).exp() - 1.0).abs() < 1e-15, "at {x}");
        }
    }
}
