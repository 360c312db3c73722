//! CMA-ES as the acquisition's optimiser. Each offspring is judged at the legal point nearest to it.

use rand::RngExt;

use crate::Rng;
use crate::numerics::cmaes::{Cmaes, Offspring};
use crate::numerics::lbfgs::Stop;
use crate::space::{Ascent, Point, Region, Space, Surface, features_of};

/// How many categories an offspring changes on average. Few, or the numeric steps could not be ranked.
const MUTATIONS: f64 = 0.2;
/// The step sizes to begin with, in length scales. Late in a study, peaks are as narrow as the last.
const FIRST_STEPS: [f64; 4] = [0.25, 0.05, 0.01, 0.002];
/// Generations for each iteration that a gradient method would be allowed.
const GENERATIONS: usize = 3;
/// It ends after this many generations without a gain worth having.
const PATIENCE: usize = 12;

struct Evolution<'a> {
    space: &'a Space,
    region: &'a Region<'a>,
    surface: &'a mut dyn Surface,
    scales: &'a [f64],
    /// The numeric columns.
    numeric: Vec<usize>,
    best: (Point, f64),
}

/// Never returns a point that is worse than the start.
pub fn ascend(
    space: &Space,
    region: &Region,
    start: &Point,
    surface: &mut dyn Surface,
    ascent: &Ascent,
    rng: &mut Rng,
) -> (Point, f64) {
    let (features, mut height) = (features_of(space, start), [0.0]);
    surface.values(&features, &mut height);
    let is_numeric = |k: &usize| space.is_numeric(space.columns()[*k].parameter);
    let numeric: Vec<_> = (0..features.len()).filter(is_numeric).collect();
    let mean = numeric.iter().map(|&k| features[k] / ascent.scales[k]).collect();
    let (best, scales) = ((start.clone(), height[0]), ascent.scales);
    let mut evolution = Evolution { space, region, surface, scales, numeric, best };
    let (mut cmaes, mut first_step) = (Cmaes::new(mean, 1.0), (0.0, f64::NEG_INFINITY));
    for sigma in FIRST_STEPS {
        cmaes.sigma = sigma;
        let heights = evolution.judge(&cmaes.generation(rng), rng);
        let highest = heights.into_iter().fold(f64::NEG_INFINITY, f64::max);
        if highest > first_step.1 || sigma == FIRST_STEPS[0] {
            first_step = (sigma, highest);
        }
    }
    cmaes.sigma = first_step.0;

    let (mut record, mut idle) = (f64::NEG_INFINITY, 0);
    for _ in 0..GENERATIONS * ascent.stop.iterations {
        let generation = cmaes.generation(rng);
        let mut ranked: Vec<_> =
            evolution.judge(&generation, rng).into_iter().zip(&generation).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let height = ranked[ranked.len() / 4].0;
        (record, idle) =
            if height > record + ascent.stop.gain { (height, 0) } else { (record, idle + 1) };
        if idle == PATIENCE {
            break;
        }
        cmaes.adapt(&Vec::from_iter(ranked.iter().map(|(_, offspring)| *offspring)));
        // Outside the bounds all is flat, and nothing would bring the mean back.
        for (at, &k) in cmaes.mean.iter_mut().zip(&evolution.numeric) {
            *at = within_bounds(*at * scales[k]) / scales[k];
        }
    }
    // Steps that have shrunk below a coarse grid's no longer move on it, so discrete moves finish.
    let hops = Ascent { stop: Stop { iterations: 0, ..ascent.stop }, ..*ascent };
    region.ascend(&evolution.best.0, evolution.surface, &hops, rng)
}

#[expect(clippy::manual_clamp, reason = "unlike `clamp`, this also turns NaN into a bound")]
fn within_bounds(feature: f64) -> f64 {
    feature.max(0.0).min(1.0)
}

impl Evolution<'_> {
    /// Offspring have the categories of the best point so far, but for a few mutations.
    fn judge(&mut self, generation: &[Offspring], rng: &mut Rng) -> Vec<f64> {
        let (parent, columns) = (features_of(self.space, &self.best.0), self.space.columns());
        let categories = || columns.iter().enumerate().filter(|(_, column)| column.categorical);
        let mutation = MUTATIONS / categories().count() as f64;
        let (mut rows, mut points) = (Vec::new(), Vec::new());
        for (index, offspring) in generation.iter().enumerate() {
            let mut features = parent.clone();
            for (at, &k) in offspring.position.iter().zip(&self.numeric) {
                features[k] = within_bounds(at * self.scales[k]);
            }
            for (k, column) in categories() {
                if rng.random_bool(mutation) {
                    features[k] = rng.random_range(0..column.levels.unwrap_or(1)) as f64;
                }
            }
            if let Some(point) = self.region.snap(&features, rng) {
                rows.extend(features_of(self.space, &point));
                points.push((index, point));
            }
        }
        let (mut values, mut heights) =
            (vec![0.0; points.len()], vec![f64::NEG_INFINITY; generation.len()]);
        if !points.is_empty() {
            self.surface.values(&rows, &mut values);
        }
        for ((index, point), value) in points.into_iter().zip(values) {
            heights[index] = value;
            if value > self.best.1 {
                self.best = (point, value);
            }
        }
        heights
    }
}
