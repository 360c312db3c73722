//! The No-U-Turn sampler (Hoffman and Gelman, 2014) in its multinomial form, inside a box.
//!
//! Trajectories bounce off the walls, which keeps them reversible and needs no change of variables.

use rand::RngExt;
use rand_distr::StandardNormal;

use super::{dot, log_add};
use crate::Rng;

const WANTED_ACCEPTANCE: f64 = 0.8;
/// A trajectory whose energy has risen by this much has diverged.
const DIVERGENCE: f64 = 100.0;

/// All that a chain needs to go on later.
#[derive(Debug, Clone)]
pub struct Chain {
    pub position: Vec<f64>,
    /// About the standard deviation of each coordinate.
    pub scales: Vec<f64>,
    /// The length of a leapfrog step, in scales.
    pub step: f64,
}

pub struct Sampler<'a> {
    /// Returns the log density, and writes its gradient.
    pub density: &'a mut dyn FnMut(&[f64], &mut [f64]) -> f64,
    pub lower: &'a [f64],
    pub upper: &'a [f64],
    /// A trajectory doubles at most this often.
    pub depth: usize,
    pub rng: &'a mut Rng,
    pub out_of_time: &'a dyn Fn() -> bool,
}

#[derive(Clone)]
struct State {
    position: Vec<f64>,
    momentum: Vec<f64>,
    gradient: Vec<f64>,
    density: f64,
}

impl State {
    fn log_weight(&self) -> f64 {
        self.density - 0.5 * dot(&self.momentum, &self.momentum)
    }
}

/// A stretch of a trajectory.
struct Stretch {
    sample: State,
    log_weight: f64,
    first_momentum: Vec<f64>,
    total_momentum: Vec<f64>,
}

/// How well one trajectory has kept its energy.
struct Tally {
    start: f64,
    acceptance: f64,
    steps: f64,
}

impl Sampler<'_> {
    /// Moves the chain `count` times while tuning its step, then tunes its scales.
    pub fn warm_up(&mut self, chain: &mut Chain, count: usize) {
        let mut states = Vec::new();
        let mut state = self.state_at(&chain.position);
        for moves in (1..=count).take_while(|_| !(self.out_of_time)()) {
            let acceptance = self.transition(&mut state, chain);
            let change = (acceptance - WANTED_ACCEPTANCE) * 2.0 / (moves as f64).sqrt();
            chain.step = (chain.step * change.exp()).clamp(1e-4, 2.0);
            states.push(state.clone());
        }
        // For a normal density, the spread of the gradient is the inverse of the position's. Their
        // ratio gives the scale long before the chain has crossed the distribution.
        let spread = |of: &dyn Fn(&State) -> f64| {
            let centre = states.iter().map(of).sum::<f64>() / states.len() as f64;
            states.iter().map(|state| (of(state) - centre).powi(2)).sum::<f64>().sqrt()
        };
        for (k, scale) in chain.scales.iter_mut().enumerate() {
            let variance = spread(&|state| state.position[k]) / spread(&|state| state.gradient[k]);
            if variance.is_normal() {
                *scale = (*scale * variance.sqrt()).sqrt().clamp(1e-3, 5.0);
            }
        }
        chain.position = state.position;
    }

    /// `count` positions, `stride` moves apart. Fewer if time runs out, but at least one.
    pub fn draw(&mut self, chain: &mut Chain, count: usize, stride: usize) -> Vec<Vec<f64>> {
        let (mut state, mut positions) = (self.state_at(&chain.position), Vec::new());
        while positions.is_empty() || positions.len() < count && !(self.out_of_time)() {
            for _ in (0..stride).take_while(|_| !(self.out_of_time)()) {
                self.transition(&mut state, chain);
            }
            positions.push(state.position.clone());
        }
        chain.position = state.position;
        positions
    }

    fn state_at(&mut self, position: &[f64]) -> State {
        let position: Vec<f64> = (0..position.len())
            .map(|k| position[k].max(self.lower[k]).min(self.upper[k]))
            .collect();
        let mut gradient = vec![0.0; position.len()];
        let density = (self.density)(&position, &mut gradient);
        State { momentum: vec![0.0; position.len()], position, gradient, density }
    }

    /// Replaces `state` by a point of a new trajectory through it. Returns the mean acceptance.
    fn transition(&mut self, state: &mut State, chain: &Chain) -> f64 {
        for (k, momentum) in state.momentum.iter_mut().enumerate() {
            let is_free = self.lower[k] < self.upper[k];
            *momentum = if is_free { self.rng.sample(StandardNormal) } else { 0.0 };
        }
        let mut tally = Tally { start: state.log_weight(), acceptance: 0.0, steps: 0.0 };
        let (mut log_weight, mut total) = (tally.start, state.momentum.clone());
        let mut ends = [state.clone(), state.clone()];
        for depth in 0..self.depth {
            let side = self.rng.random_range(0..2);
            let step = [-chain.step, chain.step][side];
            let Some(stretch) = self.extend(&mut ends[side], step, depth, chain, &mut tally) else {
                break;
            };
            // Favouring the newer half moves further, and leaves the distribution as it is.
            if self.rng.random::<f64>().ln() < stretch.log_weight - log_weight {
                *state = stretch.sample;
            }
            log_weight = log_add(log_weight, stretch.log_weight);
            total.iter_mut().zip(stretch.total_momentum).for_each(|(total, more)| *total += more);
            if has_turned(&total, &ends[0].momentum, &ends[1].momentum) {
                break;
            }
        }
        tally.acceptance / tally.steps
    }

    /// Takes 2^`depth` steps from `end`. `None` if they diverge or turn back.
    fn extend(
        &mut self,
        end: &mut State,
        step: f64,
        depth: usize,
        chain: &Chain,
        tally: &mut Tally,
    ) -> Option<Stretch> {
        if depth == 0 {
            self.leapfrog(end, step, &chain.scales);
            let log_weight = end.log_weight().max(f64::NEG_INFINITY);
            tally.acceptance += (log_weight - tally.start).exp().min(1.0);
            tally.steps += 1.0;
            return (log_weight > tally.start - DIVERGENCE).then(|| Stretch {
                sample: end.clone(),
                log_weight,
                first_momentum: end.momentum.clone(),
                total_momentum: end.momentum.clone(),
            });
        }
        let mut whole = self.extend(end, step, depth - 1, chain, tally)?;
        let later = self.extend(end, step, depth - 1, chain, tally)?;
        whole.log_weight = log_add(whole.log_weight, later.log_weight);
        if self.rng.random::<f64>().ln() < later.log_weight - whole.log_weight {
            whole.sample = later.sample;
        }
        let totals = whole.total_momentum.iter_mut().zip(later.total_momentum);
        totals.for_each(|(total, more)| *total += more);
        (!has_turned(&whole.total_momentum, &whole.first_momentum, &end.momentum)).then_some(whole)
    }

    fn leapfrog(&mut self, state: &mut State, step: f64, scales: &[f64]) {
        let (lower, upper) = (self.lower, self.upper);
        let free = || (0..scales.len()).filter(|&k| lower[k] < upper[k]);
        for k in free() {
            state.momentum[k] += 0.5 * step * scales[k] * state.gradient[k];
            let width = upper[k] - lower[k];
            let moved = state.position[k] + step * scales[k] * state.momentum[k];
            let folded = (moved - lower[k]).rem_euclid(2.0 * width);
            if folded > width {
                state.momentum[k] = -state.momentum[k];
            }
            state.position[k] = lower[k] + folded.min(2.0 * width - folded);
        }
        state.density = (self.density)(&state.position, &mut state.gradient);
        for k in free() {
            state.momentum[k] += 0.5 * step * scales[k] * state.gradient[k];
        }
    }
}

fn has_turned(total: &[f64], first: &[f64], last: &[f64]) -> bool {
    dot(total, first) <= 0.0 || dot(total, last) <= 0.0
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn known_moments_are_recovered() {
        // A correlated pair with scales 3 and 0.05, an exponential against a wall, and a constant.
        let mut density = |x: &[f64], gradient: &mut [f64]| {
            let (a, b) = ((x[0] - 1.0) / 3.0, x[1] / 0.05);
            let rest = (b - 0.8 * a) / 0.36;
            gradient.copy_from_slice(&[(0.8 * rest - a) / 3.0, -rest / 0.05, -2.0, 1.0]);
            -0.5 * (a * a + 0.36 * rest * rest) - 2.0 * x[2]
        };
        let mut sampler = Sampler {
            density: &mut density,
            lower: &[-50.0, -50.0, 0.0, 7.0],
            upper: &[50.0, 50.0, 50.0, 7.0],
            depth: 6,
            rng: &mut Rng::seed_from_u64(0),
            out_of_time: &|| false,
        };
        let mut chain = Chain { position: vec![0.0; 4], scales: vec![0.5; 4], step: 0.3 };
        (0..6).for_each(|_| sampler.warm_up(&mut chain, 30));
        let draws = sampler.draw(&mut chain, 20_000, 1);
        let mean = |of: fn(&[f64]) -> f64| draws.iter().map(|x| of(x)).sum::<f64>() / 20_000.0;
        let moments = [
            (mean(|x| (x[0] - 1.0) / 3.0), 0.0),
            (mean(|x| (x[0] - 1.0).powi(2) / 9.0), 1.0),
            (mean(|x| (x[0] - 1.0) * x[1] / 0.15), 0.8),
            (mean(|x| 2.0 * x[2]), 1.0),
            (mean(|x| 2.0 * x[2] * x[2]), 1.0),
            (mean(|x| x[3]), 7.0),
        ];
        assert!(moments.iter().all(|(found, known)| (found - known).abs() < 0.08), "{moments:?}");
    }
}
