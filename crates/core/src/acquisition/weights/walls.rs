//! Balls that a point should keep out of, each with a cost that rises smoothly towards its centre.

use crate::acquisition::Term;
use crate::space::{is_within, squared_distance};

pub struct Walls<'a> {
    /// Each centre and its radius.
    pub balls: Vec<(&'a [f64], f64)>,
    /// The cost at a centre, in log improvement.
    pub height: f64,
    /// The share of each radius within which no point is taken.
    pub barred: f64,
}

impl Term for Walls<'_> {
    fn allows(&self, features: &[f64]) -> bool {
        let is_outside = |(centre, radius): &(&[f64], f64)| {
            squared_distance(features, centre) >= (self.barred * radius).powi(2)
        };
        self.balls.iter().all(is_outside)
    }

    fn add_gradient(&mut self, features: &[f64], gradient: &mut [f64]) -> f64 {
        let mut total = 0.0;
        for (centre, radius) in self.balls.iter().filter(|ball| is_within(features, ball.0, ball.1))
        {
            let square = radius * radius;
            let depth = (1.0 - squared_distance(features, centre) / square).max(0.0);
            total -= self.height * depth * depth;
            for (slope, (x, c)) in gradient.iter_mut().zip(features.iter().zip(*centre)) {
                *slope += 4.0 * self.height * depth * (x - c) / square;
            }
        }
        total
    }
}
