//! A random quadratic, as a kernel: the large-scale shape that a stationary kernel forgets far from data.
//!
//! With u = x − ½ and s = u² − 1/12, it has four parts, each with its own variance: a slope (u·u′),
//! one round bowl (Σs · Σs′), a curvature for each axis (s·s′), and all products ((u·u′)²).

use super::{Gradient, Row};
use crate::numerics::simd::{Vector, dispatch, dot_with, read, splat, write};

pub(in crate::gp) const MEAN_SQUARE: f64 = 1.0 / 12.0;
const VARIANCE_OF_SQUARE: f64 = 1.0 / 180.0;

#[derive(Debug, Clone)]
pub struct Quadratic {
    pub coordinates: Vec<usize>,
    /// The indices in θ of the log variances of the slope, bowl, curvatures and products.
    pub variances: [usize; 4],
}

impl Quadratic {
    /// The values, then u·u′, Σs′ and s·s′.
    pub(in crate::gp) const SLOTS: usize = 4;

    /// What multiplies each part, so that over the unit cube it has about its stated variance.
    pub(in crate::gp) fn factors(&self, weights: &[f64]) -> [f64; 4] {
        let d = self.coordinates.len() as f64;
        let (linear, square) = (1.0 / (d * MEAN_SQUARE), 1.0 / (d * VARIANCE_OF_SQUARE));
        let [slope, bowl, curvatures, products] = self.variances.map(|index| weights[index]);
        [slope * linear, bowl * square, curvatures * square, products * linear * linear]
    }

    fn bowl(&self, x: &[f64]) -> f64 {
        self.coordinates.iter().map(|&k| (x[k] - 0.5).powi(2) - MEAN_SQUARE).sum()
    }

    pub(in crate::gp) fn variance(
        &self,
        weights: &[f64],
        x: &[f64],
        pull: f64,
        gradient: &mut [f64],
    ) -> f64 {
        let [slope, bowl, curvatures, products] = self.factors(weights);
        let depth = self.bowl(x);
        let norm = depth + self.coordinates.len() as f64 * MEAN_SQUARE;
        let mut total = slope * norm + bowl * depth * depth + products * norm * norm;
        for &k in &self.coordinates {
            let u = x[k] - 0.5;
            let s = u * u - MEAN_SQUARE;
            total += curvatures * s * s;
            if let Some(entry) = gradient.get_mut(k) {
                *entry += pull
                    * 2.0
                    * u
                    * (slope + 2.0 * (bowl * depth + curvatures * s + products * norm));
            }
        }
        total
    }

    pub(in crate::gp) fn forward(&self, Row { weights, x, block }: Row, tape: &mut [f64]) {
        let (values, sums) = tape[..4 * block.len].split_at_mut(block.len);
        sums.fill(0.0);
        let (inners, sums) = sums.split_at_mut(block.len);
        let (depths, squares) = sums.split_at_mut(block.len);
        let [slope, bowl, curvatures, products] = self.factors(weights);
        let bowl = bowl * self.bowl(x);
        dispatch!(|simd| {
            let (inners, depths, squares) =
                (write(simd, inners), write(simd, depths), write(simd, squares));
            for &k in &self.coordinates {
                let u = splat(simd, x[k] - 0.5);
                let s = u * u - MEAN_SQUARE;
                let sums = inners.iter_mut().zip(depths.iter_mut()).zip(squares.iter_mut());
                for (((inner, depth), square), other) in sums.zip(read(simd, block.coordinate(k))) {
                    let other = Vector(simd, *other) - 0.5;
                    let other_s = other.mul_add(other, splat(simd, -MEAN_SQUARE));
                    *inner = u.mul_add(other, Vector(simd, *inner)).1;
                    *depth = (other_s + Vector(simd, *depth)).1;
                    *square = s.mul_add(other_s, Vector(simd, *square)).1;
                }
            }
            let sums = inners.iter().zip(depths.iter()).zip(squares.iter());
            for (value, ((inner, depth), square)) in write(simd, values).iter_mut().zip(sums) {
                let inner = Vector(simd, *inner);
                let curved = Vector(simd, *depth) * bowl + Vector(simd, *square) * curvatures;
                *value = (inner * products + slope).mul_add(inner, curved).1;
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
        let [inners, depths, squares] =
            [1, 2, 3].map(|slot| &tape[slot * block.len..][..block.len]);
        let [slope, bowl, curvatures, products] = self.factors(weights);
        dispatch!(|simd| {
            let by_depth = bowl * dot_with(simd, pull, depths);
            let terms = read(simd, pull).iter().zip(read(simd, inners));
            match gradient {
                Gradient::Theta(theta) => {
                    let mut by_products = splat(simd, 0.0);
                    for (pull, inner) in terms {
                        let inner = Vector(simd, *inner);
                        by_products = (inner * inner).mul_add(Vector(simd, *pull), by_products);
                    }
                    theta[self.variances[0]] += slope * dot_with(simd, pull, inners);
                    theta[self.variances[1]] += by_depth * self.bowl(x);
                    theta[self.variances[2]] += curvatures * dot_with(simd, pull, squares);
                    theta[self.variances[3]] += products * by_products.sum();
                }
                Gradient::Point(point) => {
                    for &k in &self.coordinates {
                        let by_u = 2.0 * (x[k] - 0.5);
                        let mut total = splat(simd, 0.0);
                        for ((pull, inner), other) in
                            terms.clone().zip(read(simd, block.coordinate(k)))
                        {
                            let other = Vector(simd, *other) - 0.5;
                            let curved = (other * other - MEAN_SQUARE) * (curvatures * by_u);
                            let change = (Vector(simd, *inner) * (2.0 * products) + slope)
                                .mul_add(other, curved);
                            total = change.mul_add(Vector(simd, *pull), total);
                        }
                        point[k] += total.sum() + by_depth * by_u;
                    }
                }
            }
        });
    }
}
