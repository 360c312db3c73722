//! Keeps a point away from trials whose results were exactly equal.
//!
//! A smooth model expects a bump between two equal results. Where results come in steps, such as
//! counts or the accuracy on a test set, one more trial there would only give the same again.

use super::walls::Walls;
use crate::acquisition::{AcquisitionContext, Term};
use crate::space::{is_within, squared_distance};

/// What a point at such a trial costs, in log improvement.
const HEIGHT: f64 = 8.0;
/// A plateau is taken to reach this many times as far as it has been seen to.
const REACH: f64 = 2.0;
/// Further apart than this, equal results are more likely a coincidence than one plateau.
const WIDEST: f64 = 0.5;

pub fn term<'a>(context: &AcquisitionContext<'a>) -> Option<Box<dyn Term + 'a>> {
    let results: Vec<_> = context.models.measured().collect();
    let mut balls = Vec::new();
    for &(known, values) in &results {
        let equals = |others: &[f64]| {
            values.iter().zip(others).all(|(a, b)| a == b || (a.is_nan() && b.is_nan()))
        };
        let nearest = |is_equal: bool| {
            let others = results.iter().filter(|(other, values)| {
                equals(values) == is_equal && is_within(&known.features, &other.features, WIDEST)
            });
            let squares =
                others.map(|(other, _)| squared_distance(&known.features, &other.features));
            squares.filter(|square| *square > 0.0).fold(WIDEST * WIDEST, f64::min).sqrt()
        };
        let twin = nearest(true);
        if twin < WIDEST {
            // It ends somewhere before the nearest other result.
            balls.push((&known.features[..], (REACH * twin).min(nearest(false))));
        }
    }
    balls.first()?;
    Some(Box::new(Walls { balls, height: HEIGHT, barred: 0.0 }))
}
