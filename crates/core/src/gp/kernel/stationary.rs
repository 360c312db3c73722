//! Kernels that fall with the weighted squared distance q = Σₖ wₖ (xₖ − x′ₖ)².
//! Two different categories count as a difference of 1.

use pulp::Simd;

use super::{Gradient, Row};
use crate::numerics::simd::{Vector, dispatch, dot_with, read, splat, write};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// exp(−q/2)
    Rbf,
    /// (1 + r) e⁻ʳ with r = √(3q)
    Matern32,
    /// (1 + r + r²/3) e⁻ʳ with r = √(5q)
    Matern52,
}

impl Shape {
    /// The correlation and its derivative in q.
    #[inline(always)]
    fn at<S: Simd>(self, q: Vector<S>) -> (Vector<S>, Vector<S>) {
        match self {
            Self::Rbf => {
                let decay = (q * 0.5).decay();
                (decay, decay * -0.5)
            }
            Self::Matern32 => {
                let r = (q * 3.0).sqrt();
                let decay = r.decay();
                (r.mul_add(decay, decay), decay * -1.5)
            }
            Self::Matern52 => {
                let r = (q * 5.0).sqrt();
                let decay = r.decay();
                let first_terms = r.mul_add(decay, decay);
                ((q * (5.0 / 3.0)).mul_add(decay, first_terms), first_terms * (-5.0 / 6.0))
            }
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Axis {
    pub coordinate: usize,
    pub categorical: bool,
    /// The index in θ of ln(1/ℓ²). Axes may share one.
    pub weight: usize,
}

impl Axis {
    /// Category codes are whole numbers, so a cap on the squared difference tests for a mismatch.
    fn cap(&self) -> f64 {
        if self.categorical { 1.0 } else { 1e100 }
    }
}

#[derive(Debug, Clone)]
pub struct Stationary {
    pub shape: Shape,
    pub axes: Vec<Axis>,
    /// The index in θ of the log variance.
    pub variance: usize,
}

impl Stationary {
    /// The values, then their derivatives in q.
    pub(in crate::gp) const SLOTS: usize = 2;

    pub(in crate::gp) fn variance(&self, weights: &[f64]) -> f64 {
        weights[self.variance]
    }

    pub(in crate::gp) fn forward(&self, Row { weights, x, block }: Row, tape: &mut [f64]) {
        let (values, slopes) = tape[..2 * block.len].split_at_mut(block.len);
        values.fill(0.0);
        dispatch!(|simd| {
            let (values, slopes) = (write(simd, values), write(simd, slopes));
            // Direct differences: expanding the square would lose close points to rounding.
            for axis in &self.axes {
                let (x, weight, cap) =
                    (x[axis.coordinate], splat(simd, weights[axis.weight]), axis.cap());
                for (q, other) in
                    values.iter_mut().zip(read(simd, block.coordinate(axis.coordinate)))
                {
                    let difference = Vector(simd, *other) - x;
                    *q = (difference * difference).at_most(cap).mul_add(weight, Vector(simd, *q)).1;
                }
            }
            let variance = self.variance(weights);
            for (value, slope) in values.iter_mut().zip(slopes) {
                let (correlation, by_q) = self.shape.at(Vector(simd, *value));
                (*value, *slope) = ((correlation * variance).1, (by_q * variance).1);
            }
        });
    }

    pub(in crate::gp) fn backward(
        &self,
        Row { weights, x, block }: Row,
        tape: &[f64],
        pull: &[f64],
        gradient: &mut Gradient,
    ) {
        let (values, slopes) = tape[..2 * block.len].split_at(block.len);
        dispatch!(|simd| {
            if let Gradient::Theta(theta) = gradient {
                theta[self.variance] += dot_with(simd, values, pull);
            }
            for axis in &self.axes {
                let (x, weight, cap) = (x[axis.coordinate], weights[axis.weight], axis.cap());
                let others = read(simd, block.coordinate(axis.coordinate));
                let terms = read(simd, pull).iter().zip(read(simd, slopes)).zip(others);
                let mut total = splat(simd, 0.0);
                match gradient {
                    Gradient::Theta(theta) => {
                        for ((pull, slope), other) in terms {
                            let difference = Vector(simd, *other) - x;
                            let by_q = Vector(simd, *pull) * Vector(simd, *slope);
                            total = by_q.mul_add((difference * difference).at_most(cap), total);
                        }
                        theta[axis.weight] += weight * total.sum();
                    }
                    Gradient::Point(_) if axis.categorical => {}
                    Gradient::Point(point) => {
                        for ((pull, slope), other) in terms {
                            let by_q = Vector(simd, *pull) * Vector(simd, *slope);
                            total = by_q.mul_add(Vector(simd, *other) - x, total);
                        }
                        point[axis.coordinate] -= 2.0 * weight * total.sum();
                    }
                }
            }
        });
    }
}
