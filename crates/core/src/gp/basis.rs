//! Random features of any kernel: functions φ with φ(x)·φ(x′) = k(x, x′) on average.
//!
//! A stationary kernel gives waves with frequencies from its spectrum (Rahimi and Recht, 2007), and a
//! trend gives quadratics. Independent features add and multiply as their kernels do.

use std::f64::consts::TAU;

use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use super::kernel::MEAN_SQUARE;
use super::{Kernel, Quadratic, Shape, Stationary};
use crate::Rng;
use crate::numerics::simd::{dot, padded};
use crate::numerics::vectors::{add_scaled, cosines};

/// The terms of a sum each get features of their own, so that a weak one is not drowned.
#[derive(Debug)]
pub struct Basis {
    terms: Vec<(usize, Features)>,
}

impl Basis {
    /// About `count` features of a kernel on `width` latent coordinates.
    pub fn new(
        kernel: &Kernel,
        weights: &[f64],
        width: usize,
        count: usize,
        rng: &mut Rng,
    ) -> Self {
        let terms = terms(kernel);
        let needs = |term: &Kernel| match term {
            Kernel::Linear => Some(width),
            // Twice as many as there are monomials.
            Kernel::Quadratic(Quadratic { coordinates, .. }) => {
                Some(padded(((coordinates.len() + 1) * (coordinates.len() + 2)).min(count / 4)))
            }
            _ => None,
        };
        let rest = count.saturating_sub(terms.iter().filter_map(|term| needs(term)).sum());
        let sharers = terms.iter().filter(|term| needs(term).is_none()).count();
        let features = |term: &&Kernel| {
            let count = needs(term).unwrap_or_else(|| padded((rest / sharers).max(32)));
            (count, Features::new(term, weights, count, rng))
        };
        Self { terms: terms.iter().map(features).collect() }
    }

    /// A multiple of the vector width.
    pub fn count(&self) -> usize {
        self.terms.iter().map(|(count, _)| count).sum()
    }

    pub fn forward(&self, x: &[f64], mut out: &mut [f64]) {
        for (count, features) in &self.terms {
            let (own, rest) = out.split_at_mut(*count);
            features.forward(x, own);
            let share = (*count as f64).sqrt().recip();
            own.iter_mut().for_each(|value| *value *= share);
            out = rest;
        }
    }

    /// Adds the gradient of `pull` · φ(x).
    pub fn backward(&self, x: &[f64], mut pull: &[f64], gradient: &mut [f64]) {
        for (count, features) in &self.terms {
            let share = (*count as f64).sqrt().recip();
            features.backward(
                x,
                pull[..*count].iter().map(|pull| pull * share).collect(),
                gradient,
            );
            pull = &pull[*count..];
        }
    }
}

fn terms(kernel: &Kernel) -> Vec<&Kernel> {
    match kernel {
        Kernel::Sum(parts) => parts.iter().flat_map(terms).collect(),
        _ => vec![kernel],
    }
}

/// Random functions whose covariances average to a kernel.
#[derive(Debug)]
enum Features {
    FourierFeatures(FourierFeatures),
    Quadratics(Vec<Monomials>),
    Coordinates,
    Sum(Vec<Features>),
    Product(Vec<Features>),
}

impl Features {
    fn new(kernel: &Kernel, weights: &[f64], count: usize, rng: &mut Rng) -> Self {
        let mut each = |parts: &[Kernel]| -> Vec<Self> {
            parts.iter().map(|part| Self::new(part, weights, count, rng)).collect()
        };
        match kernel {
            Kernel::Sum(parts) => Self::Sum(each(parts)),
            Kernel::Product(parts) => Self::Product(each(parts)),
            Kernel::Stationary(stationary) => {
                Self::FourierFeatures(FourierFeatures::new(stationary, weights, count, rng))
            }
            Kernel::Quadratic(trend) => Self::Quadratics(quadratics(trend, weights, count, rng)),
            Kernel::Linear => Self::Coordinates,
        }
    }

    fn values(&self, x: &[f64], count: usize) -> Vec<f64> {
        let mut values = vec![0.0; count];
        self.forward(x, &mut values);
        values
    }

    fn forward(&self, x: &[f64], out: &mut [f64]) {
        let count = out.len();
        match self {
            Self::FourierFeatures(waves) => {
                waves.turns(x, out);
                cosines(out, waves.amplitude);
            }
            Self::Quadratics(columns) => {
                let [left, right] = linear_factors(columns, x, count);
                multiply_into(out, &left, &right);
                for column in columns {
                    let u = x[column.coordinate] - 0.5;
                    add_scaled(out, &column.slopes, u);
                    add_scaled(out, &column.curvatures, u * u - MEAN_SQUARE);
                }
            }
            Self::Coordinates => {
                out.iter_mut().zip(x).for_each(|(out, x)| *out = x * (count as f64).sqrt());
            }
            Self::Sum(parts) => {
                out.fill(0.0);
                parts.iter().for_each(|part| add_scaled(out, &part.values(x, count), 1.0));
            }
            Self::Product(parts) => {
                out.fill(1.0);
                parts.iter().for_each(|part| multiply(out, &part.values(x, count)));
            }
        }
    }

    fn backward(&self, x: &[f64], mut pull: Vec<f64>, gradient: &mut [f64]) {
        let count = pull.len();
        match self {
            Self::FourierFeatures(waves) => {
                // The slope of a cosine is the cosine a quarter turn on.
                let mut slopes = vec![0.0; count];
                waves.turns(x, &mut slopes);
                slopes.iter_mut().for_each(|turns| *turns += 0.25);
                cosines(&mut slopes, TAU * waves.amplitude);
                multiply(&mut pull, &slopes);
                for (coordinate, frequencies) in &waves.frequencies {
                    gradient[*coordinate] += dot(&pull, frequencies);
                }
            }
            Self::Quadratics(columns) => {
                let [mut left, mut right] = linear_factors(columns, x, count);
                multiply(&mut left, &pull);
                multiply(&mut right, &pull);
                for column in columns {
                    gradient[column.coordinate] += dot(&pull, &column.slopes)
                        + 2.0 * (x[column.coordinate] - 0.5) * dot(&pull, &column.curvatures)
                        + dot(&right, &column.factors[0])
                        + dot(&left, &column.factors[1]);
                }
            }
            Self::Coordinates => add_scaled(gradient, &pull, (count as f64).sqrt()),
            Self::Sum(parts) => {
                parts.iter().for_each(|part| part.backward(x, pull.clone(), gradient));
            }
            Self::Product(parts) => {
                let values: Vec<Vec<f64>> =
                    parts.iter().map(|part| part.values(x, count)).collect();
                for (index, part) in parts.iter().enumerate() {
                    let mut pull = pull.clone();
                    let others = values.iter().enumerate().filter(|(other, _)| *other != index);
                    others.for_each(|(_, values)| multiply(&mut pull, values));
                    part.backward(x, pull, gradient);
                }
            }
        }
    }
}

fn multiply(values: &mut [f64], factors: &[f64]) {
    values.iter_mut().zip(factors).for_each(|(value, factor)| *value *= factor);
}

fn multiply_into(out: &mut [f64], left: &[f64], right: &[f64]) {
    out.copy_from_slice(left);
    multiply(out, right);
}

fn normals(count: usize, sd: f64, rng: &mut Rng) -> Vec<f64> {
    (0..count).map(|_| sd * rng.sample::<f64, _>(StandardNormal)).collect()
}

/// Angles are in turns.
#[derive(Debug)]
struct FourierFeatures {
    amplitude: f64,
    phases: Vec<f64>,
    /// A Matérn kernel is a mixture of RBF kernels: how much each wave's one is sharpened.
    sharpnesses: Vec<f64>,
    /// By numeric coordinate.
    frequencies: Vec<(usize, Vec<f64>)>,
    /// By categorical coordinate, the spread of its frequencies and their seed. Each category is a
    /// direction of its own, whose frequencies are drawn on demand, since any code may turn up.
    categories: Vec<(usize, f64, u64)>,
}

impl FourierFeatures {
    fn new(stationary: &Stationary, weights: &[f64], count: usize, rng: &mut Rng) -> Self {
        let freedom = match stationary.shape {
            Shape::Rbf => None,
            Shape::Matern32 => Some(3),
            Shape::Matern52 => Some(5),
        };
        let sharpness = |_| {
            freedom.map_or(1.0, |freedom| {
                let chi = normals(freedom, 1.0, rng);
                (freedom as f64 / crate::numerics::dot(&chi, &chi)).sqrt()
            })
        };
        let sharpnesses: Vec<f64> = (0..count).map(sharpness).collect();
        let (mut frequencies, mut categories) = (Vec::new(), Vec::new());
        for axis in &stationary.axes {
            let spread = weights[axis.weight].sqrt() / TAU;
            if axis.categorical {
                categories.push((axis.coordinate, spread * 0.5f64.sqrt(), rng.random()));
            } else {
                let mut drawn = normals(count, spread, rng);
                multiply(&mut drawn, &sharpnesses);
                frequencies.push((axis.coordinate, drawn));
            }
        }
        Self {
            amplitude: (2.0 * weights[stationary.variance]).sqrt(),
            phases: (0..count).map(|_| rng.random()).collect(),
            sharpnesses,
            frequencies,
            categories,
        }
    }

    fn turns(&self, x: &[f64], out: &mut [f64]) {
        out.copy_from_slice(&self.phases);
        for (coordinate, frequencies) in &self.frequencies {
            add_scaled(out, frequencies, x[*coordinate]);
        }
        for &(coordinate, spread, seed) in &self.categories {
            let mut rng = Rng::seed_from_u64(seed ^ (x[coordinate] + 0.0).to_bits());
            for (turns, sharpness) in out.iter_mut().zip(&self.sharpnesses) {
                *turns += spread * sharpness * rng.sample::<f64, _>(StandardNormal);
            }
        }
    }
}

/// One coordinate's coefficients in each quadratic a·u + b·s + (p·u)(q·u).
#[derive(Debug)]
struct Monomials {
    coordinate: usize,
    slopes: Vec<f64>,
    curvatures: Vec<f64>,
    factors: [Vec<f64>; 2],
}

fn quadratics(trend: &Quadratic, weights: &[f64], count: usize, rng: &mut Rng) -> Vec<Monomials> {
    let [slope, bowl, curvature, product] = trend.factors(weights).map(f64::sqrt);
    let bowls = normals(count, bowl, rng);
    let monomials = |&coordinate: &usize| {
        let mut curvatures = normals(count, curvature, rng);
        add_scaled(&mut curvatures, &bowls, 1.0);
        let factors = [product, 1.0].map(|sd| normals(count, sd, rng));
        Monomials { coordinate, slopes: normals(count, slope, rng), curvatures, factors }
    };
    trend.coordinates.iter().map(monomials).collect()
}

/// p·u and q·u.
fn linear_factors(columns: &[Monomials], x: &[f64], count: usize) -> [Vec<f64>; 2] {
    [0, 1].map(|side| {
        let mut sums = vec![0.0; count];
        for column in columns {
            add_scaled(&mut sums, &column.factors[side], x[column.coordinate] - 0.5);
        }
        sums
    })
}
