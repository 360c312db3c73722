//! Measures what a set of utilities would add to the best so far: with one objective the rise of the
//! best value, and with several the growth of the hypervolume.
//!
//! A volume is an integral over directions of how far the front reaches from the reference point
//! (Zhang and Golovin, 2020). The directions are drawn once, so small differences are not lost in noise.

use rand::RngExt;
use rand_distr::StandardNormal;

use crate::Rng;
use crate::numerics::dot;
use crate::numerics::pareto::orthant_of_ball;

const DIRECTIONS: usize = 512;

pub struct Gauge {
    reference: Vec<f64>,
    /// By direction and objective, the reach that one unit of utility gives.
    rates: Vec<f64>,
    /// By direction, the front's own reach.
    reaches: Vec<f64>,
    /// The volume that a reach of 1 in every direction stands for.
    unit: f64,
}

impl Gauge {
    /// `extents` are the objectives' rough scales. They only spread the directions evenly.
    pub fn new(front: &[Vec<f64>], reference: Vec<f64>, extents: &[f64], rng: &mut Rng) -> Self {
        let m = reference.len();
        let mut rates = Vec::new();
        for _ in 0..if m == 1 { 1 } else { DIRECTIONS } {
            let direction: Vec<f64> =
                (0..m).map(|_| rng.sample::<f64, _>(StandardNormal).abs().max(1e-9)).collect();
            let norm = dot(&direction, &direction).sqrt();
            rates.extend(
                direction.iter().zip(extents).map(|(along, extent)| norm / (along * extent)),
            );
        }
        let unit = orthant_of_ball(m) * extents.iter().product::<f64>();
        let mut gauge = Self { reference, reaches: vec![0.0; rates.len() / m], rates, unit };
        gauge.reaches = gauge.reaches_with(front.iter().map(Vec::as_slice));
        gauge
    }

    fn reaches_with<'u>(&self, utilities: impl Iterator<Item = &'u [f64]>) -> Vec<f64> {
        let mut reaches = self.reaches.clone();
        for utility in utilities {
            let leads: Vec<f64> =
                utility.iter().zip(&self.reference).map(|(value, least)| value - least).collect();
            if leads.iter().all(|lead| *lead > 0.0) {
                for (reach, rates) in reaches.iter_mut().zip(self.rates.chunks(leads.len())) {
                    *reach = reach.max(
                        leads
                            .iter()
                            .zip(rates)
                            .map(|(lead, rate)| lead * rate)
                            .fold(f64::INFINITY, f64::min),
                    );
                }
            }
        }
        reaches
    }

    /// What these utilities together add to the front.
    pub fn gain<'u>(&self, utilities: impl Iterator<Item = &'u [f64]>) -> f64 {
        let power = self.reference.len() as i32;
        let reaches = self.reaches_with(utilities);
        let added: f64 = reaches
            .iter()
            .zip(&self.reaches)
            .map(|(new, old)| new.powi(power) - old.powi(power))
            .sum();
        (self.unit * added / reaches.len() as f64).min(f64::MAX)
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn the_gain_is_the_rise_of_the_best_or_the_growth_of_the_hypervolume() {
        let mut rng = Rng::seed_from_u64(1);
        let single = Gauge::new(&[vec![3.0]], vec![3.0], &[7.0], &mut rng);
        assert!((single.gain([&[2.0][..], &[5.5], &[4.0]].into_iter()) - 2.5).abs() < 1e-12);
        let pair =
            Gauge::new(&[vec![1.0, 30.0], vec![3.0, 10.0]], vec![0.0, 0.0], &[3.0, 30.0], &mut rng);
        assert!((pair.gain([&[2.0, 20.0][..]].into_iter()) - 10.0).abs() < 1.5);
        assert_eq!(pair.gain([&[0.5, 20.0][..]].into_iter()), 0.0);
    }
}
