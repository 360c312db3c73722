//! Keeps a point a small distance from pending ones.
//!
//! A model that is sure of its peak sees a gain in running the very same spot twice at once.

use super::Term;
use crate::space::squared_distance;
use crate::surrogate::Outlook;

/// Where the wall starts, as a distance between features. Within half of it, no point is taken.
const RADIUS: f64 = 0.03;
const HEIGHT: f64 = 30.0;

pub struct Spacing<'a> {
    pending: Vec<&'a [f64]>,
}

impl<'a> Spacing<'a> {
    /// `None` if nothing is pending.
    pub fn new(outlook: &'a Outlook) -> Option<Self> {
        let pending = outlook.standings.iter().filter(|standing| standing.id.is_none());
        let pending: Vec<&[f64]> = pending.map(|standing| &standing.features[..]).collect();
        (!pending.is_empty()).then_some(Self { pending })
    }

    pub fn allows(&self, features: &[f64]) -> bool {
        self.pending.iter().all(|other| squared_distance(features, other) > RADIUS * RADIUS / 4.0)
    }
}

impl Term for Spacing<'_> {
    fn add_values(&mut self, features: &[f64], totals: &mut [f64]) {
        for (point, total) in features.chunks(self.pending[0].len()).zip(totals) {
            *total += self.add_gradient(point, &mut []);
        }
    }

    fn add_gradient(&mut self, features: &[f64], gradient: &mut [f64]) -> f64 {
        let is_near =
            |other: &&&[f64]| features.iter().zip(**other).all(|(x, p)| (x - p).abs() < RADIUS);
        let mut total = 0.0;
        for other in self.pending.iter().filter(is_near) {
            let depth = (1.0 - squared_distance(features, other) / (RADIUS * RADIUS)).max(0.0);
            total -= HEIGHT * depth * depth;
            for (slope, (x, p)) in gradient.iter_mut().zip(features.iter().zip(*other)) {
                *slope += 4.0 * HEIGHT * depth * (x - p) / (RADIUS * RADIUS);
            }
        }
        total
    }
}
