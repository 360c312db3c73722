//! The seeded random numbers from which a problem's instance is built.

use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus, seq::SliceRandom};
use rand_distr::StandardNormal;

pub type Matrix = Vec<Vec<f64>>;

pub struct Draw {
    pub seed: u64,
    rng: Xoshiro256PlusPlus,
}

impl Draw {
    /// Streams with different labels are independent, so a new problem changes no other.
    pub fn new(label: &str, seed: u64) -> Self {
        let fnv = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
        let hash = label.bytes().chain(seed.to_le_bytes()).fold(0xcbf2_9ce4_8422_2325, fnv);
        Self { seed, rng: Xoshiro256PlusPlus::seed_from_u64(hash) }
    }

    pub fn uniform(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * self.rng.random::<f64>()
    }

    pub fn uniforms(&mut self, count: usize, low: f64, high: f64) -> Vec<f64> {
        (0..count).map(|_| self.uniform(low, high)).collect()
    }

    pub fn normal(&mut self) -> f64 {
        self.rng.sample(StandardNormal)
    }

    pub fn normals(&mut self, count: usize) -> Vec<f64> {
        (0..count).map(|_| self.normal()).collect()
    }

    pub fn below(&mut self, count: usize) -> usize {
        self.rng.random_range(0..count)
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.rng.random_bool(probability)
    }

    pub fn sign(&mut self) -> f64 {
        if self.chance(0.5) { 1.0 } else { -1.0 }
    }

    pub fn permutation(&mut self, count: usize) -> Vec<usize> {
        let mut order: Vec<usize> = (0..count).collect();
        order.shuffle(&mut self.rng);
        order
    }

    /// A uniformly random orthogonal matrix, by Gram-Schmidt.
    pub fn rotation(&mut self, size: usize) -> Matrix {
        let mut rows = Matrix::new();
        for _ in 0..size {
            let mut row = self.normals(size);
            for earlier in &rows {
                let overlap = dot(&row, earlier);
                row.iter_mut().zip(earlier).for_each(|(v, e)| *v -= overlap * e);
            }
            let length = dot(&row, &row).sqrt();
            rows.push(row.iter().map(|v| v / length).collect());
        }
        rows
    }
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

pub fn minus(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}

pub fn rotate(matrix: &Matrix, x: &[f64]) -> Vec<f64> {
    matrix.iter().map(|row| dot(row, x)).collect()
}

pub fn square(x: f64) -> f64 {
    x * x
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}
