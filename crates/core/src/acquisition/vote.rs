//! The chance of success by a vote of the finished trials, each weighted by distance⁻⁶.
//!
//! The success model sees the broad shape of the failing region, but blurs its edge. The vote has
//! no length scale, so it stays sharp however closely the trials crowd along that edge.

use super::Term;
use crate::knob;
use crate::suggest::squared_distance;
use crate::surrogate::Outlook;

pub struct Vote<'a> {
    successes: Vec<&'a [f64]>,
    failures: Vec<&'a [f64]>,
}

impl<'a> Vote<'a> {
    pub fn new(outlook: &'a Outlook) -> Self {
        let finished = outlook.standings.iter().filter(|standing| standing.id.is_some());
        Self {
            successes: finished.map(|standing| &standing.features[..]).collect(),
            failures: outlook.failures.iter().map(Vec::as_slice).collect(),
        }
    }
}

/// The weight of the voters at `x`. Adds its gradient to `gradient`.
fn weight(voters: &[&[f64]], x: &[f64], gradient: &mut [f64]) -> f64 {
    let mut total = 0.0;
    for voter in voters {
        let squared = squared_distance(x, voter) + 1e-24;
        let weight = squared.powi(-3);
        total += weight;
        for (slope, (x, other)) in gradient.iter_mut().zip(x.iter().zip(*voter)) {
            *slope -= 6.0 * weight / squared * (x - other);
        }
    }
    total
}

impl Term for Vote<'_> {
    fn add_values(&mut self, features: &[f64], totals: &mut [f64]) {
        for (point, total) in features.chunks(self.failures[0].len()).zip(totals) {
            *total += self.add_gradient(point, &mut []);
        }
    }

    fn add_gradient(&mut self, features: &[f64], gradient: &mut [f64]) -> f64 {
        let (mut by_ayes, mut by_noes) = (vec![0.0; gradient.len()], vec![0.0; gradient.len()]);
        let ayes = weight(&self.successes, features, &mut by_ayes);
        let all = ayes + weight(&self.failures, features, &mut by_noes);
        let caution = knob!(VOTE, 2.0);
        for (slope, (by_ayes, by_noes)) in gradient.iter_mut().zip(by_ayes.iter().zip(by_noes)) {
            *slope += caution * (by_ayes / ayes - (by_ayes + by_noes) / all);
        }
        caution * (ayes / all).ln()
    }
}
