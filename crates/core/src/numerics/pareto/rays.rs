//! Estimates what points add to a hypervolume, for one pass over each point.
//!
//! A volume is an integral over directions of how far the front reaches from the reference point
//! (Zhang and Golovin, 2020). The directions are drawn once, so small differences are not lost in noise.
//! With one coordinate the result is exact: the rise of the best value.

use rand::RngExt;
use rand_distr::StandardNormal;

use crate::Rng;
use crate::numerics::dot;

pub struct Rays {
    reference: Vec<f64>,
    /// By direction and coordinate, the reach that one unit gives.
    rates: Vec<f64>,
    /// By direction, the front's own reach.
    reaches: Vec<f64>,
    /// The volume that a reach of 1 in every direction stands for.
    unit: f64,
}

/// The volume of the unit ball where all coordinates are positive.
fn orthant_of_ball(dimension: usize) -> f64 {
    let half = dimension as f64 / 2.0;
    (std::f64::consts::PI / 4.0).powf(half) / libm::tgamma(half + 1.0)
}

impl Rays {
    /// With an empty front. `extents` are the coordinates' rough scales, and only spread the directions evenly.
    pub fn new(reference: Vec<f64>, extents: &[f64], directions: usize, rng: &mut Rng) -> Self {
        let m = reference.len();
        let directions = if m == 1 { 1 } else { directions };
        let mut rates = Vec::with_capacity(directions * m);
        for _ in 0..directions {
            let direction: Vec<f64> =
                (0..m).map(|_| rng.sample::<f64, _>(StandardNormal).abs()).collect();
            let norm = dot(&direction, &direction).sqrt();
            rates.extend(
                direction.iter().zip(extents).map(|(along, extent)| norm / (along * extent)),
            );
        }
        let unit = orthant_of_ball(m) * extents.iter().product::<f64>();
        Self { reference, rates, reaches: vec![0.0; directions], unit }
    }

    pub fn with_front(mut self, front: &[Vec<f64>]) -> Self {
        self.reaches = self.reaches_with(front);
        self
    }

    fn reaches_with(&self, points: impl IntoIterator<Item: AsRef<[f64]>>) -> Vec<f64> {
        let mut reaches = self.reaches.clone();
        for point in points {
            let coordinates = point.as_ref().iter().zip(&self.reference);
            let leads: Vec<f64> = coordinates.map(|(value, least)| value - least).collect();
            if leads.iter().all(|lead| *lead > 0.0) {
                for (reach, rates) in reaches.iter_mut().zip(self.rates.chunks(leads.len())) {
                    let each = leads.iter().zip(rates).map(|(lead, rate)| lead * rate);
                    *reach = reach.max(each.fold(f64::INFINITY, f64::min));
                }
            }
        }
        reaches
    }

    /// What these points together add to the front.
    pub fn gain(&self, points: impl IntoIterator<Item: AsRef<[f64]>>) -> f64 {
        let power = self.reference.len() as i32;
        let reaches = self.reaches_with(points);
        let growth = |(new, old): (&f64, &f64)| new.powi(power) - old.powi(power);
        let added: f64 = reaches.iter().zip(&self.reaches).map(growth).sum();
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
        let single = Rays::new(vec![3.0], &[7.0], 512, &mut rng);
        assert!((single.gain([[2.0], [5.5], [4.0]]) - 2.5).abs() < 1e-12);
        let pair = Rays::new(vec![0.0, 0.0], &[3.0, 30.0], 512, &mut rng)
            .with_front(&[vec![1.0, 30.0], vec![3.0, 10.0]]);
        assert!((pair.gain([[2.0, 20.0]]) - 10.0).abs() < 1.5);
        assert_eq!(pair.gain([[0.5, 20.0]]), 0.0);
    }
}
