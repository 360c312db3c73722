//! Keeps a point a small distance from pending ones.
//!
//! A model that is sure of its peak sees a gain in running the very same spot twice at once.

use super::walls::Walls;
use crate::acquisition::{AcquisitionContext, Term};
use crate::model::BaselinePoint;
use crate::numerics::sorted;
use crate::space::{SAME_SPOT, is_within, squared_distance};

/// Where the wall starts at most. Its inner half is barred, and so is more than the same spot.
const RADIUS: f64 = 3.0 * SAME_SPOT;
/// So high that no gain is worth it.
const HEIGHT: f64 = 30.0;
/// This many results within `AROUND` radii of a pending point show that the search has closed in.
const CROWD: usize = 3;
const AROUND: f64 = 3.0;
/// A radius of zero would leave the wall no slope.
const LEAST_RADIUS: f64 = 1e-9;

pub fn term<'a>(context: &AcquisitionContext<'a>) -> Option<Box<dyn Term + 'a>> {
    let (finished, pending): (Vec<&BaselinePoint>, Vec<&BaselinePoint>) =
        context.models.baseline.iter().partition(|known| known.id.is_some());
    pending.first()?;
    // Among close results the radius shrinks, or workers would keep each other off the peak.
    let ball = |point: &'a BaselinePoint| {
        let near = finished
            .iter()
            .filter(|other| is_within(&other.features, &point.features, AROUND * RADIUS));
        let squares = sorted(near.map(|other| squared_distance(&other.features, &point.features)));
        let radius = squares.get(CROWD - 1).map_or(RADIUS, |square| square.sqrt() / AROUND);
        (&point.features[..], radius.clamp(LEAST_RADIUS, RADIUS))
    };
    let balls = pending.into_iter().map(ball).collect();
    Some(Box::new(Walls { balls, height: HEIGHT, barred: 0.5 }))
}
