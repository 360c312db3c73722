//! One instance of a problem: its inputs, its black box, its optimum and how it is run.

use crate::axis::Axis;
use crate::baseline::Baseline;
use crate::draw::{Draw, median};
use crate::hypervolume::hypervolume;

/// Objectives (minimised), then outcome constraints (met when at most 0). A NaN objective is a failed trial.
pub type BlackBox = Box<dyn Fn(&[f64]) -> Vec<f64>>;

pub struct Task {
    pub axes: Vec<Axis>,
    pub evaluate: BlackBox,
    /// The best known objective, or minus the best known hypervolume.
    pub optimum: f64,
    /// Where the optimum is; empty with several objectives.
    pub argmin: Vec<f64>,
    pub budget: usize,
    pub constraints: usize,
    /// One threshold an objective, when there are several.
    pub reference: Vec<f64>,
    /// What the inputs sum to, in a mixture.
    pub total: Option<f64>,
    /// The only points that may be chosen, if not empty.
    pub candidates: Vec<Vec<f64>>,
    /// The standard deviation of the noise on each objective.
    pub noise: f64,
    /// The share of results whose noise is [`OUTLIER_SIZE`] times larger.
    pub outliers: f64,
    /// The share of experiments that go wrong unnoticed, and report a poor result.
    pub flops: f64,
    /// The share of results that are typed with the decimal point one place too far to the right.
    pub slips: f64,
    /// Ask for this many, then tell them all.
    pub batch: usize,
    /// Keep this many pending, and finish one at random.
    pub workers: usize,
    /// Regret below this is not worth telling apart.
    pub tolerance: Option<f64>,
    /// The score of having no feasible result, where random search is too weak to show one.
    pub worst: Option<f64>,
    /// Where it is known beforehand, since the black box is slow.
    pub baseline: Option<Baseline>,
}

const OUTLIER_SIZE: f64 = 30.0;

impl Task {
    pub fn new(
        axes: Vec<Axis>,
        budget: usize,
        evaluate: impl Fn(&[f64]) -> Vec<f64> + 'static,
    ) -> Self {
        Self {
            axes,
            evaluate: Box::new(evaluate),
            optimum: 0.0,
            argmin: Vec::new(),
            budget,
            constraints: 0,
            reference: Vec::new(),
            total: None,
            candidates: Vec::new(),
            noise: 0.0,
            outliers: 0.0,
            flops: 0.0,
            slips: 0.0,
            batch: 1,
            workers: 1,
            tolerance: None,
            worst: None,
            baseline: None,
        }
    }

    /// One objective and no constraint.
    pub fn single(axes: Vec<Axis>, budget: usize, f: impl Fn(&[f64]) -> f64 + 'static) -> Self {
        Self::new(axes, budget, move |x| vec![f(x)])
    }

    pub fn best(self, optimum: f64, argmin: &[f64]) -> Self {
        Self { optimum, argmin: argmin.to_vec(), ..self }
    }

    pub fn budget(self, budget: usize) -> Self {
        Self { budget, ..self }
    }

    pub fn batch(self, batch: usize) -> Self {
        Self { batch, ..self }
    }

    pub fn workers(self, workers: usize) -> Self {
        Self { workers, ..self }
    }

    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance: Some(tolerance), ..self }
    }

    /// Noise as a share of the useful range: from the optimum to the median of the function.
    pub fn noisy(self, share: f64, draw: &mut Draw) -> Self {
        let values = (0..200).map(|_| self.value(&self.sample(draw))).collect();
        Self { noise: share * (median(values) - self.optimum), ..self }
    }

    pub fn objectives(&self) -> usize {
        self.reference.len().max(1)
    }

    /// The first objective, free of noise.
    pub fn value(&self, x: &[f64]) -> f64 {
        (self.evaluate)(x)[0]
    }

    /// What an experiment with these true values reports.
    pub fn measure(&self, truth: &[f64], draw: &mut Draw) -> Vec<f64> {
        let mut values = truth.to_vec();
        for value in &mut values[..self.objectives()] {
            let size = if draw.chance(self.outliers) { OUTLIER_SIZE } else { 1.0 };
            *value += size * self.noise * draw.normal();
            if self.flops > 0.0 && draw.chance(self.flops) {
                *value = (0..3).map(|_| self.value(&self.sample(draw))).fold(*value, f64::max);
            }
            if self.slips > 0.0 && draw.chance(self.slips) {
                *value *= 10.0;
            }
        }
        values
    }

    pub fn is_feasible(&self, values: &[f64]) -> bool {
        !values[0].is_nan() && values[self.objectives()..].iter().all(|&g| g <= 0.0)
    }

    /// The best feasible objective, or minus the hypervolume. Infinite while one objective has no feasible result.
    pub fn score(&self, results: &[Vec<f64>]) -> f64 {
        let feasible = results.iter().filter(|values| self.is_feasible(values));
        if self.reference.is_empty() {
            feasible.map(|values| values[0]).fold(f64::INFINITY, f64::min)
        } else {
            -hypervolume(feasible.map(Vec::as_slice), &self.reference)
        }
    }

    /// A uniformly random legal point.
    pub fn sample(&self, draw: &mut Draw) -> Vec<f64> {
        if !self.candidates.is_empty() {
            return self.candidates[draw.below(self.candidates.len())].clone();
        }
        if let Some(total) = self.total {
            return self.sample_mixture(total, draw);
        }
        let mut x = Vec::with_capacity(self.axes.len());
        for axis in &self.axes {
            let active = axis.when.is_none_or(|(parent, level)| x[parent] == level as f64);
            x.push(if active { axis.sample(draw) } else { f64::NAN });
        }
        x
    }

    fn sample_mixture(&self, total: f64, draw: &mut Draw) -> Vec<f64> {
        let free = total - self.axes.iter().map(|axis| axis.min).sum::<f64>();
        loop {
            let weights: Vec<f64> =
                self.axes.iter().map(|_| -draw.uniform(1.0, 0.0).ln()).collect();
            let scale = free / weights.iter().sum::<f64>();
            let x: Vec<f64> =
                self.axes.iter().zip(weights).map(|(axis, w)| axis.min + scale * w).collect();
            if self.axes.iter().zip(&x).all(|(axis, &v)| v <= axis.max) {
                return x;
            }
        }
    }
}
