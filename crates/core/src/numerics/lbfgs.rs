//! Limited-memory BFGS inside a box.
//!
//! Variables that press against a bound are held for the iteration, and steps are projected back
//! into the box. That is simpler than L-BFGS-B's Cauchy point, and its overhead is small beside
//! objectives that take microseconds.

use crate::numerics::dot;

const PAIRS: usize = 10;
const TRIES: usize = 14;
const ARMIJO: f64 = 1e-4;
const WOLFE: f64 = 0.9;

/// When a minimisation ends.
#[derive(Debug, Clone, Copy)]
pub struct Stop {
    pub iterations: usize,
    /// No free gradient component is larger than this.
    pub gradient: f64,
    /// Two iterations in a row each gained less than this.
    pub gain: f64,
    /// The largest move of a coordinate in the first trial step, before any curvature is known.
    pub first_step: f64,
}

/// Moves `x` to a local minimum of `f`, which writes its gradient, and returns the value there.
/// A value that is not finite rejects that step.
pub fn minimize(
    f: &mut dyn FnMut(&[f64], &mut [f64]) -> f64,
    x: &mut [f64],
    lower: &[f64],
    upper: &[f64],
    stop: Stop,
) -> f64 {
    let n = x.len();
    for i in 0..n {
        x[i] = x[i].max(lower[i]).min(upper[i]);
    }
    let mut here = Probe { x: x.to_vec(), gradient: vec![0.0; n], value: 0.0 };
    here.value = f(&here.x, &mut here.gradient);
    let (mut next, mut trial) = (here.clone(), here.clone());
    let mut curvature = Curvature::new(n);
    let (mut direction, mut free) = (vec![0.0; n], vec![true; n]);
    let mut small_gains = 0;
    for _ in 0..stop.iterations {
        for i in 0..n {
            let (at, slope) = (here.x[i], here.gradient[i]);
            free[i] = !(at <= lower[i] && slope >= 0.0 || at >= upper[i] && slope <= 0.0);
            direction[i] = if free[i] { -slope } else { 0.0 };
        }
        let steepest = direction.iter().fold(0.0, |most, d| d.abs().max(most));
        if !here.is_finite() || steepest <= stop.gradient {
            break;
        }
        let informed = curvature.apply(&mut direction, &free);
        let step = if informed { 1.0 } else { stop.first_step / steepest };
        let line = Line { from: &here, direction: &direction, lower, upper };
        if !line.search(f, step, &mut next, &mut trial) {
            if !informed {
                break;
            }
            curvature.count = 0;
            continue;
        }
        curvature.record(&here, &next, &free);
        small_gains = if here.value - next.value < stop.gain { small_gains + 1 } else { 0 };
        std::mem::swap(&mut here, &mut next);
        if small_gains == 2 {
            break;
        }
    }
    x.copy_from_slice(&here.x);
    here.value
}

#[derive(Clone)]
struct Probe {
    x: Vec<f64>,
    gradient: Vec<f64>,
    value: f64,
}

impl Probe {
    fn is_finite(&self) -> bool {
        self.value.is_finite() && self.gradient.iter().all(|slope| slope.is_finite())
    }
}

struct Line<'a> {
    from: &'a Probe,
    direction: &'a [f64],
    lower: &'a [f64],
    upper: &'a [f64],
}

impl Line<'_> {
    /// Backs off until the value falls enough, or lengthens the step while the slope stays steep.
    fn search(
        &self,
        f: &mut dyn FnMut(&[f64], &mut [f64]) -> f64,
        mut step: f64,
        found: &mut Probe,
        trial: &mut Probe,
    ) -> bool {
        let from = self.from;
        let (mut any, mut shortened) = (false, false);
        for _ in 0..TRIES {
            for i in 0..from.x.len() {
                let moved = from.x[i] + step * self.direction[i];
                trial.x[i] = moved.max(self.lower[i]).min(self.upper[i]);
            }
            if trial.x == from.x || any && trial.x == found.x {
                break;
            }
            let along = |gradient: &[f64], to: &[f64]| -> f64 {
                (0..to.len()).map(|i| gradient[i] * (to[i] - from.x[i])).sum()
            };
            let expected = along(&from.gradient, &trial.x);
            trial.value = f(&trial.x, &mut trial.gradient);
            let needed = if any { found.value } else { from.value + ARMIJO * expected.min(0.0) };
            if trial.is_finite() && trial.value < needed {
                let levelled = along(&trial.gradient, &trial.x) >= WOLFE * expected;
                std::mem::swap(found, trial);
                any = true;
                if levelled || shortened {
                    break;
                }
                step *= 4.0;
            } else if any {
                break;
            } else {
                let parabola = -0.5 * expected / (trial.value - from.value - expected);
                step *= if parabola.is_nan() { 0.1 } else { parabola.clamp(0.1, 0.5) };
                shortened = true;
            }
        }
        any
    }
}

/// The last few steps and the changes of gradient over them, in a ring.
struct Curvature {
    n: usize,
    steps: Vec<f64>,
    changes: Vec<f64>,
    products: [f64; PAIRS],
    count: usize,
}

impl Curvature {
    fn new(n: usize) -> Self {
        let empty = vec![0.0; n * PAIRS];
        Self { n, steps: empty.clone(), changes: empty, products: [0.0; PAIRS], count: 0 }
    }

    fn record(&mut self, from: &Probe, to: &Probe, free: &[bool]) {
        let step = |i: usize| to.x[i] - from.x[i];
        let change = |i: usize| if free[i] { to.gradient[i] - from.gradient[i] } else { 0.0 };
        let product: f64 = (0..self.n).map(|i| step(i) * change(i)).sum();
        if product <= 1e-12 * (0..self.n).map(|i| change(i).powi(2)).sum::<f64>() {
            return;
        }
        let slot = self.count % PAIRS;
        for i in 0..self.n {
            self.steps[slot * self.n + i] = step(i);
            self.changes[slot * self.n + i] = change(i);
        }
        self.products[slot] = product;
        self.count += 1;
    }

    /// Multiplies by the inverse Hessian estimate (the two-loop recursion), if there is one.
    fn apply(&self, direction: &mut [f64], free: &[bool]) -> bool {
        if self.count == 0 {
            return false;
        }
        let pair = |slot: usize| {
            let range = slot * self.n..(slot + 1) * self.n;
            (&self.steps[range.clone()], &self.changes[range])
        };
        let slots = (self.count.saturating_sub(PAIRS)..self.count).map(|k| k % PAIRS);
        let mut weights = [0.0; PAIRS];
        for slot in slots.clone().rev() {
            let (step, change) = pair(slot);
            weights[slot] = dot(step, direction) / self.products[slot];
            direction.iter_mut().zip(change).for_each(|(d, c)| *d -= weights[slot] * c);
        }
        let newest = (self.count - 1) % PAIRS;
        let scale = self.products[newest] / dot(pair(newest).1, pair(newest).1);
        direction.iter_mut().for_each(|d| *d *= scale);
        for slot in slots {
            let (step, change) = pair(slot);
            let weight = weights[slot] - dot(change, direction) / self.products[slot];
            direction.iter_mut().zip(step).for_each(|(d, s)| *d += weight * s);
        }
        direction.iter_mut().zip(free).filter(|(_, free)| !**free).for_each(|(d, _)| *d = 0.0);
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TIGHT: Stop = Stop { iterations: 300, gradient: 1e-8, gain: 0.0, first_step: 0.5 };

    fn rosenbrock(x: &[f64], gradient: &mut [f64]) -> f64 {
        gradient.fill(0.0);
        let mut value = 0.0;
        for i in 0..x.len() - 1 {
            let (valley, offset) = (x[i + 1] - x[i] * x[i], 1.0 - x[i]);
            value += 100.0 * valley * valley + offset * offset;
            gradient[i] -= 400.0 * valley * x[i] + 2.0 * offset;
            gradient[i + 1] += 200.0 * valley;
        }
        value
    }

    #[test]
    fn follows_a_curved_valley() {
        let mut x = [2.0, -1.0, 0.5, 0.0, 0.3];
        let value = minimize(&mut rosenbrock, &mut x, &[-5.0; 5], &[5.0; 5], TIGHT);
        assert!(value < 1e-12 && x.iter().all(|x| (x - 1.0).abs() < 1e-5), "{value} at {x:?}");
    }

    #[test]
    fn rests_on_a_bound() {
        let mut x = [-1.2, 1.0];
        minimize(&mut rosenbrock, &mut x, &[-2.0, -2.0], &[0.5, 2.0], TIGHT);
        assert!(x[0] == 0.5 && (x[1] - 0.25).abs() < 1e-7, "{x:?}");
    }

    #[test]
    fn backs_away_from_undefined_values() {
        let mut f = |x: &[f64], gradient: &mut [f64]| {
            gradient[0] = 1.0 - 0.1 / x[0];
            x[0] - 0.1 * x[0].ln()
        };
        let mut x = [3.0];
        minimize(&mut f, &mut x, &[-10.0], &[10.0], TIGHT);
        assert!((x[0] - 0.1).abs() < 1e-6, "{x:?}");
    }
}
