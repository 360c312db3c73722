//! A random subspace to search in, for many parameters of which few directions matter.
//!
//! With features scaled to −1..1, a position y in the subspace stands for Ay. REMBO (Wang et al.,
//! 2016) has a normal A, and clips what leaves the bounds. ALEBO (Letham et al., 2020) has rows of
//! unit length, and keeps to the polytope where nothing needs clipping, so that the map stays linear.
//! Both model the function on Aᵀx, which is defined for results from anywhere.

use std::ops::Range;

use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use crate::gp::{Gradient, InputTransform};
use crate::numerics::dot;
use crate::numerics::lbfgs::{Stop, minimize};
use crate::strategy::ModelKind;
use crate::{Problem, Rng};

#[derive(Debug, Clone)]
pub struct Embedding {
    pub dimension: usize,
    /// A, one row for each feature.
    rows: Vec<f64>,
    clips: bool,
}

impl Embedding {
    /// The study's own, if its model has one.
    pub fn of(problem: &Problem) -> Option<Self> {
        let dimension = problem.plan().embedding_dimension.as_ref()?.value;
        let clips = problem.plan().model.value == ModelKind::Rembo;
        let mut rng = Rng::seed_from_u64(problem.seed);
        let entries = problem.space().columns().len() * dimension;
        let mut rows: Vec<f64> = (0..entries).map(|_| rng.sample(StandardNormal)).collect();
        for row in rows.chunks_mut(dimension) {
            let length = if clips { dimension as f64 } else { dot(row, row) }.sqrt();
            row.iter_mut().for_each(|entry| *entry /= length);
        }
        Some(Self { dimension, rows, clips })
    }

    /// A place runs from 0 to 1 as y runs from minus this to this.
    fn reach(&self) -> f64 {
        if self.clips { 2.0 } else { 1.5 }
    }

    fn up(&self, y: &[f64]) -> Vec<f64> {
        self.rows.chunks(self.dimension).map(|row| dot(row, y)).collect()
    }

    fn down(&self, entries: impl Iterator<Item = f64>) -> Vec<f64> {
        let mut y = vec![0.0; self.dimension];
        for (row, entry) in self.rows.chunks(self.dimension).zip(entries) {
            y.iter_mut().zip(row).for_each(|(y, weight)| *y += weight * entry);
        }
        y
    }

    /// Ay, and under ALEBO its entry that is furthest out of bounds, if any is.
    fn unbounded(&self, place: &[f64]) -> (Vec<f64>, Option<usize>) {
        let y: Vec<f64> = place.iter().map(|at| self.reach() * (2.0 * at - 1.0)).collect();
        let entries = self.up(&y);
        let outside = (0..entries.len()).filter(|&k| !self.clips && entries[k].abs() > 1.0);
        let furthest = outside.max_by(|&a, &b| entries[a].abs().total_cmp(&entries[b].abs()));
        (entries, furthest)
    }

    /// The features of a place in the unit cube. Beyond ALEBO's polytope, they are those of its
    /// surface on the way to the centre.
    pub fn features(&self, place: &[f64]) -> Vec<f64> {
        let (entries, furthest) = self.unbounded(place);
        let excess = furthest.map_or(1.0, |k| entries[k].abs());
        entries.iter().map(|entry| 0.5 + 0.5 * (entry / excess).clamp(-1.0, 1.0)).collect()
    }

    /// The gradient in the place, from that in its features.
    pub fn vjp(&self, place: &[f64], mut pull: Vec<f64>) -> Vec<f64> {
        let (entries, furthest) = self.unbounded(place);
        match furthest {
            Some(k) => pull[k] -= dot(&pull, &entries) / entries[k],
            None => (0..pull.len()).filter(|&k| entries[k].abs() > 1.0).for_each(|k| pull[k] = 0.0),
        }
        let factor = self.reach() / furthest.map_or(1.0, |k| entries[k].abs());
        self.down(pull.into_iter().map(|pull| pull * factor))
    }

    /// The place that the model cannot tell from these features: the y with Aᵀclip(Ay) = Aᵀx, which
    /// is where a convex function is least (Binois et al., 2020).
    pub fn locate(&self, features: &[f64]) -> Vec<f64> {
        let wanted = self.down(features.iter().map(|x| 2.0 * x.clamp(0.0, 1.0) - 1.0));
        let mut potential = |y: &[f64], gradient: &mut [f64]| {
            let entries = self.up(y);
            let clipped = || entries.iter().map(|entry| entry.clamp(-1.0, 1.0));
            let reached = self.down(clipped());
            (0..y.len()).for_each(|k| gradient[k] = reached[k] - wanted[k]);
            clipped().zip(&entries).map(|(x, entry)| x * (entry - 0.5 * x)).sum::<f64>()
                - dot(y, &wanted)
        };
        let [mut y, lower, upper] =
            [0.0, -1.0, 1.0].map(|end| vec![end * self.reach(); self.dimension]);
        let stop = Stop { iterations: 30, gradient: 1e-6, gain: 0.0, first_step: 0.5 };
        minimize(&mut potential, &mut y, &lower, &upper, stop);
        y.iter().map(|y| 0.5 + 0.5 * y / self.reach()).collect()
    }
}

/// Aᵀx, scaled to a range of about 1. ALEBO multiplies it by a learned matrix, which gives its
/// kernel a Mahalanobis distance: the directions that matter are not the subspace's axes.
#[derive(Debug)]
pub struct Projection {
    pub embedding: Embedding,
    /// The indices in θ of that matrix, row by row. Empty if there is none.
    pub metric: Range<usize>,
}

impl Projection {
    fn scale(&self) -> f64 {
        self.embedding.dimension.pow(2) as f64 / self.embedding.rows.len() as f64
    }

    fn project(&self, features: &[f64]) -> Vec<f64> {
        let scale = self.scale();
        self.embedding.down(features.iter().map(|x| scale * (x - 0.5)))
    }
}

impl InputTransform for Projection {
    fn width(&self) -> usize {
        self.embedding.dimension
    }

    fn keeps_axes(&self) -> bool {
        false
    }

    fn forward(&self, theta: &[f64], features: &[f64], latent: &mut [f64]) {
        let projected = self.project(features);
        latent.copy_from_slice(&projected);
        for (value, row) in latent.iter_mut().zip(theta[self.metric.clone()].chunks(self.width())) {
            *value = dot(row, &projected);
        }
    }

    fn backward(&self, theta: &[f64], features: &[f64], pull: &[f64], gradient: &mut Gradient) {
        let width = self.width();
        match gradient {
            Gradient::Theta(_) if self.metric.is_empty() => {}
            Gradient::Theta(totals) => {
                let projected = self.project(features);
                for (entry, total) in totals[self.metric.clone()].iter_mut().enumerate() {
                    *total += pull[entry / width] * projected[entry % width];
                }
            }
            Gradient::Point(totals) => {
                let mut by_projected =
                    if self.metric.is_empty() { pull.to_vec() } else { vec![0.0; width] };
                for (entry, weight) in theta[self.metric.clone()].iter().enumerate() {
                    by_projected[entry % width] += pull[entry / width] * weight;
                }
                for (total, slope) in totals.iter_mut().zip(self.embedding.up(&by_projected)) {
                    *total += self.scale() * slope;
                }
            }
        }
    }
}
