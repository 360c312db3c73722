//! The 24 noise-free BBOB functions (Hansen, Finck, Ros and Auger, 2009) on [-5, 5]^d, each with a minimum of 0.

use std::f64::consts::TAU;

use crate::axis::cube;
use crate::draw::{Draw, Matrix, dot, minus, rotate, square};
use crate::task::Task;

#[derive(Clone, Copy)]
pub enum Bbob {
    Sphere,
    SeparableEllipsoid,
    SeparableRastrigin,
    BucheRastrigin,
    Slope,
    Sector,
    StepEllipsoid,
    Rosenbrock,
    RotatedRosenbrock,
    Ellipsoid,
    Discus,
    Cigar,
    Ridge,
    Powers,
    Rastrigin,
    Weierstrass,
    Schaffer,
    IllSchaffer,
    GriewankRosenbrock,
    Schwefel,
    Gallagher101,
    Gallagher21,
    Katsuura,
    Lunacek,
}
use Bbob::*;

const SCHWEFEL_BEST: f64 = 4.209_687_463_3;

impl Bbob {
    /// The dimension cycles with the seed, and each function starts elsewhere in the cycle.
    pub fn cycled(self, draw: &mut Draw) -> Task {
        const SIZES: [(usize, usize); 7] =
            [(2, 30), (5, 60), (10, 80), (3, 40), (6, 60), (4, 50), (8, 70)];
        let (dimensions, budget) = SIZES[((draw.seed % 7) as usize + self as usize) % 7];
        self.task(dimensions, budget, draw)
    }

    pub fn task(self, d: usize, budget: usize, draw: &mut Draw) -> Task {
        let mut signs = |size: f64| (0..d).map(|_| size * draw.sign()).collect::<Vec<_>>();
        let best = match self {
            Slope => signs(5.0),
            Schwefel => signs(SCHWEFEL_BEST / 2.0),
            Lunacek => signs(1.25),
            // BBOB leaves the rotated Rosenbrocks unshifted, which makes the centre a very good point.
            Rosenbrock | RotatedRosenbrock | GriewankRosenbrock => draw.uniforms(d, -3.0, 3.0),
            _ => draw.uniforms(d, -4.0, 4.0),
        };
        let (r, q) = (draw.rotation(d), draw.rotation(d));
        let peaks = match self {
            Gallagher101 => peaks(101, 1e3, 5.0, &best, &r, draw),
            Gallagher21 => peaks(21, 1e6, 4.9, &best, &r, draw),
            _ => Vec::new(),
        };
        let instance = Instance { kind: self, best: best.clone(), r, q, peaks };
        Task::single(cube(d, -5.0, 5.0), budget, move |x| instance.value(x)).best(0.0, &best)
    }
}

struct Instance {
    kind: Bbob,
    best: Vec<f64>,
    r: Matrix,
    q: Matrix,
    peaks: Vec<Peak>,
}

struct Peak {
    height: f64,
    rotated_centre: Vec<f64>,
    curvatures: Vec<f64>,
}

fn peaks(
    count: usize,
    first_condition: f64,
    reach: f64,
    best: &[f64],
    r: &Matrix,
    draw: &mut Draw,
) -> Vec<Peak> {
    let (d, ranks) = (best.len(), draw.permutation(count - 1));
    let share = |rank: usize| rank as f64 / (count - 2) as f64;
    let peak = |i: usize| {
        let (height, condition, centre) = match i {
            0 => (10.0, first_condition, best.to_vec()),
            _ => (
                1.1 + 8.0 * share(i - 1),
                1e6f64.powf(share(ranks[i - 1])),
                draw.uniforms(d, -reach, reach),
            ),
        };
        let curvature = |&j: &usize| condition.powf(0.5 * j as f64 / (d - 1) as f64 - 0.25);
        Peak {
            height,
            rotated_centre: rotate(r, &centre),
            curvatures: draw.permutation(d).iter().map(curvature).collect(),
        }
    };
    (0..count).map(peak).collect()
}

/// Maps each coordinate along with its position, from 0 for the first to 1 for the last.
fn graded(x: &[f64], f: impl Fn(f64, f64) -> f64) -> Vec<f64> {
    x.iter().enumerate().map(|(i, &v)| f(v, i as f64 / (x.len() - 1) as f64)).collect()
}

fn total(x: &[f64], f: impl Fn(f64, f64) -> f64) -> f64 {
    graded(x, f).iter().sum()
}

fn oscillate(v: f64) -> f64 {
    if v == 0.0 {
        return 0.0;
    }
    let log = v.abs().ln();
    let (a, b) = if v > 0.0 { (10.0, 7.9) } else { (5.5, 3.1) };
    (log + 0.049 * ((a * log).sin() + (b * log).sin())).exp().copysign(v)
}

fn oscillated(x: &[f64]) -> Vec<f64> {
    x.iter().map(|&v| oscillate(v)).collect()
}

fn skewed(beta: f64, x: &[f64]) -> Vec<f64> {
    graded(x, |v, t| if v > 0.0 { v.powf(1.0 + beta * t * v.sqrt()) } else { v })
}

fn stretched(condition: f64, x: &[f64]) -> Vec<f64> {
    graded(x, |v, t| v * condition.powf(0.5 * t))
}

fn penalty(x: &[f64]) -> f64 {
    x.iter().map(|v| square((v.abs() - 5.0).max(0.0))).sum()
}

fn ripples(z: &[f64]) -> f64 {
    z.iter().map(|v| 10.0 * (1.0 - (TAU * v).cos())).sum()
}

fn rastrigin(z: &[f64]) -> f64 {
    ripples(z) + dot(z, z)
}

fn ellipsoid(z: &[f64]) -> f64 {
    total(&oscillated(z), |v, t| 1e6f64.powf(t) * v * v)
}

fn rosenbrock_terms(offset: &[f64]) -> Vec<f64> {
    let scale = ((offset.len() as f64).sqrt() / 8.0).max(1.0);
    let z: Vec<f64> = offset.iter().map(|v| scale * v + 1.0).collect();
    z.windows(2).map(|w| 100.0 * square(w[0] * w[0] - w[1]) + square(w[0] - 1.0)).collect()
}

fn schaffer(z: &[f64]) -> f64 {
    let term = |s: f64| s.sqrt() * (1.0 + square((50.0 * s.powf(0.2)).sin()));
    square(z.windows(2).map(|w| term(w[0].hypot(w[1]))).sum::<f64>() / (z.len() - 1) as f64)
}

impl Instance {
    fn value(&self, x: &[f64]) -> f64 {
        let d = x.len() as f64;
        let (r, q) = (|v: &[f64]| rotate(&self.r, v), |v: &[f64]| rotate(&self.q, v));
        let offset = minus(x, &self.best);
        let turned = r(&offset);
        let tail = |z: &[f64]| dot(&z[1..], &z[1..]);
        match self.kind {
            Sphere => dot(&offset, &offset),
            SeparableEllipsoid => ellipsoid(&offset),
            SeparableRastrigin => rastrigin(&stretched(10.0, &skewed(0.2, &oscillated(&offset)))),
            BucheRastrigin => {
                let mut z = stretched(10.0, &oscillated(&offset));
                z.iter_mut().step_by(2).filter(|v| **v > 0.0).for_each(|v| *v *= 10.0);
                rastrigin(&z) + 100.0 * penalty(x)
            }
            Slope => total(&self.mirrored(x), |v, t| 10f64.powf(t) * (5.0 - v.min(5.0))),
            Sector => {
                let z = q(&stretched(10.0, &turned));
                let sum = z
                    .iter()
                    .zip(&self.best)
                    .map(|(z, b)| square(if z * b > 0.0 { 100.0 * z } else { *z }));
                oscillate(sum.sum()).powf(0.9)
            }
            StepEllipsoid => {
                let smooth = stretched(10.0, &turned);
                let z = q(&graded(&smooth, |v, _| {
                    if v.abs() > 0.5 { v.round() } else { (10.0 * v).round() / 10.0 }
                }));
                0.1 * (smooth[0].abs() / 1e4).max(total(&z, |v, t| 100f64.powf(t) * v * v))
                    + penalty(x)
            }
            Rosenbrock => rosenbrock_terms(&offset).iter().sum(),
            RotatedRosenbrock => rosenbrock_terms(&turned).iter().sum(),
            Ellipsoid => ellipsoid(&turned),
            Discus => {
                let z = oscillated(&turned);
                1e6 * z[0] * z[0] + tail(&z)
            }
            Cigar => {
                let z = r(&skewed(0.5, &turned));
                z[0] * z[0] + 1e6 * tail(&z)
            }
            Ridge => {
                let z = q(&stretched(10.0, &turned));
                z[0] * z[0] + 100.0 * tail(&z).sqrt()
            }
            Powers => total(&turned, |v, t| v.abs().powf(2.0 + 4.0 * t)).sqrt(),
            Rastrigin => rastrigin(&r(&stretched(10.0, &q(&skewed(0.2, &oscillated(&turned)))))),
            Weierstrass => {
                let z = r(&stretched(0.01, &q(&oscillated(&turned))));
                let wave = |v: f64| {
                    (0..12)
                        .map(|k| (TAU * 3f64.powi(k) * (v + 0.5)).cos() / 2f64.powi(k))
                        .sum::<f64>()
                };
                10.0 * (total(&z, |v, _| wave(v)) / d - wave(0.0)).powi(3) + 10.0 / d * penalty(x)
            }
            Schaffer => schaffer(&stretched(10.0, &q(&skewed(0.5, &turned)))) + 10.0 * penalty(x),
            IllSchaffer => schaffer(&stretched(1e3, &q(&skewed(0.5, &turned)))) + 10.0 * penalty(x),
            GriewankRosenbrock => {
                10.0 + 10.0 / (d - 1.0)
                    * rosenbrock_terms(&turned).iter().map(|s| s / 4e3 - s.cos()).sum::<f64>()
            }
            Schwefel => {
                let away = graded(&self.mirrored(x), |v, _| 2.0 * v - SCHWEFEL_BEST);
                let mut coupled = away.clone();
                coupled[1..].iter_mut().zip(&away).for_each(|(v, before)| *v += 0.25 * before);
                let z = graded(&stretched(10.0, &coupled), |v, _| v + SCHWEFEL_BEST);
                4.189_828_872_724_339 - total(&z, |v, _| v * (100.0 * v).abs().sqrt().sin()) / d
                    + 100.0 * penalty(&z)
            }
            Gallagher101 | Gallagher21 => {
                let z = r(x);
                let height = |peak: &Peak| {
                    let terms = z.iter().zip(&peak.rotated_centre).zip(&peak.curvatures);
                    peak.height
                        * (-terms.map(|((z, c), k)| k * square(z - c)).sum::<f64>() / (2.0 * d))
                            .exp()
                };
                square(oscillate(10.0 - self.peaks.iter().map(height).fold(0.0, f64::max)))
                    + penalty(x)
            }
            Katsuura => {
                let z = q(&stretched(100.0, &turned));
                let teeth = |v: f64| {
                    (1..=32)
                        .map(|j| 2f64.powi(j))
                        .map(|p| (p * v - (p * v).round()).abs() / p)
                        .sum::<f64>()
                };
                let product: f64 =
                    z.iter().zip(1..).map(|(&v, i)| 1.0 + f64::from(i) * teeth(v)).product();
                10.0 / (d * d) * (product.powf(10.0 / d.powf(1.2)) - 1.0) + penalty(x)
            }
            Lunacek => {
                let depth = 1.0 - 1.0 / (2.0 * (d + 20.0).sqrt() - 8.2);
                let far_centre = -(5.25 / depth).sqrt();
                let near = graded(&self.mirrored(x), |v, _| 2.0 * v - 2.5);
                let far = d + depth * total(&near, |v, _| square(v + 2.5 - far_centre));
                dot(&near, &near).min(far)
                    + ripples(&q(&stretched(100.0, &r(&near))))
                    + 1e4 * penalty(x)
            }
        }
    }

    /// Reflects the point so that the optimum has only positive coordinates.
    fn mirrored(&self, x: &[f64]) -> Vec<f64> {
        x.iter().zip(&self.best).map(|(v, best)| v * best.signum()).collect()
    }
}
