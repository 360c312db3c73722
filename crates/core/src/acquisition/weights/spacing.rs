//! Keeps a point a small distance from pending ones.
//!
//! A model that is sure of its peak sees a gain in running the very same spot twice at once.

use crate::acquisition::{AcquisitionContext, Term};
use crate::model::{BaselinePoint, FantasyModels};
use crate::numerics::sorted;
use crate::space::squared_distance;

/// Where the wall starts at most, as a distance between features.
const RADIUS: f64 = 0.03;
const HEIGHT: f64 = 30.0;
/// This many results near a pending point show that the search has closed in.
const CROWD: usize = 3;

pub fn term<'a>(context: &AcquisitionContext<'a>) -> Option<Box<dyn Term + 'a>> {
    Some(Box::new(Spacing::new(context.models)?))
}

struct Spacing<'a> {
    /// Each pending point and its squared radius.
    balls: Vec<(&'a [f64], f64)>,
}

impl<'a> Spacing<'a> {
    /// `None` if nothing is pending.
    pub fn new(models: &'a FantasyModels) -> Option<Self> {
        let (finished, pending): (Vec<&BaselinePoint>, Vec<&BaselinePoint>) =
            models.baseline.iter().partition(|known| known.id.is_some());
        // Among close results the radius shrinks, or workers would keep each other off the peak.
        let ball = |point: &&'a BaselinePoint| {
            let near = finished
                .iter()
                .filter(|other| is_within(&other.features, &point.features, 3.0 * RADIUS));
            let squares =
                sorted(near.map(|other| squared_distance(&other.features, &point.features) / 9.0));
            let square = squares.get(CROWD - 1).unwrap_or(&f64::INFINITY);
            (&point.features[..], square.clamp(1e-18, RADIUS * RADIUS))
        };
        (!pending.is_empty()).then(|| Self { balls: pending.iter().map(ball).collect() })
    }
}

/// A test of each column, which rules most pairs out at the first.
fn is_within(a: &[f64], b: &[f64], reach: f64) -> bool {
    a.iter().zip(b).all(|(a, b)| (a - b).abs() < reach)
}

impl Term for Spacing<'_> {
    /// Within half of a radius, no point is taken.
    fn allows(&self, features: &[f64]) -> bool {
        self.balls.iter().all(|(centre, square)| squared_distance(features, centre) > square / 4.0)
    }

    fn add_gradient(&mut self, features: &[f64], gradient: &mut [f64]) -> f64 {
        let mut total = 0.0;
        for (centre, square) in self.balls.iter().filter(|ball| is_within(features, ball.0, RADIUS))
        {
            let depth = (1.0 - squared_distance(features, centre) / square).max(0.0);
            total -= HEIGHT * depth * depth;
            for (slope, (x, p)) in gradient.iter_mut().zip(features.iter().zip(*centre)) {
                *slope += 4.0 * HEIGHT * depth * (x - p) / square;
            }
        }
        total
    }
}
