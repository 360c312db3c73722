//! Local maximisation over legal points: gradient steps in turn with discrete moves.

use super::point::same;
use super::slide::slide;
use super::{Point, Region};
use crate::Rng;
use crate::numerics::lbfgs::Stop;

/// Limits on the rounds of gradient steps, and on the discrete moves between two of them.
const MAX_ROUNDS: usize = 4;
const MAX_HOPS: usize = 12;

/// A function of the features, to be maximised.
pub trait Surface {
    /// `features` holds `out.len()` rows, one after the other.
    fn values(&mut self, features: &[f64], out: &mut [f64]);
    fn value_and_gradient(&mut self, features: &[f64], gradient: &mut [f64]) -> f64;
}

pub struct Ascent<'a> {
    /// A length scale for each column: gradient steps are taken in feature / scale.
    pub scales: &'a [f64],
    pub stop: Stop,
}

enum Hop {
    /// Only parameters that also follow the gradient moved, and none to or from 0.
    Step,
    Leap,
}

/// The state of one ascent: `best` is always legal, and `height` never falls.
struct Climb<'a> {
    region: &'a Region<'a>,
    surface: &'a mut dyn Surface,
    ascent: &'a Ascent<'a>,
    best: Point,
    height: f64,
}

impl Region<'_> {
    /// Climbs from a legal start, and returns a legal point that is no worse, with its value.
    pub fn ascend(
        &self,
        start: &Point,
        surface: &mut dyn Surface,
        ascent: &Ascent,
        rng: &mut Rng,
    ) -> (Point, f64) {
        let mut climb =
            Climb { region: self, surface, ascent, best: start.clone(), height: f64::NEG_INFINITY };
        climb.offer(start.clone());
        for _ in 0..MAX_ROUNDS {
            climb.slide(rng);
            let mut leapt = false;
            for _ in 0..MAX_HOPS {
                match climb.hop(rng) {
                    Some(Hop::Leap) => leapt = true,
                    // After a leap, the gradient gets there sooner than single steps.
                    Some(Hop::Step) if !leapt => {}
                    _ => break,
                }
            }
            if !leapt {
                break;
            }
        }
        (climb.best, climb.height)
    }
}

impl Climb<'_> {
    fn heights(&mut self, points: &[Point]) -> Vec<f64> {
        let space = self.region.space;
        let mut features = vec![0.0; points.len() * space.columns.len()];
        features
            .chunks_mut(space.columns.len())
            .zip(points)
            .for_each(|(row, point)| space.encode(point, row));
        let mut heights = vec![0.0; points.len()];
        self.surface.values(&features, &mut heights);
        heights
    }

    /// Moves to a legal point if it is higher.
    fn offer(&mut self, point: Point) {
        let height = self.heights(std::slice::from_ref(&point))[0];
        if height > self.height {
            (self.best, self.height) = (point, height);
        }
    }

    fn slide(&mut self, rng: &mut Rng) {
        let end = slide(self.region, &self.best, self.surface, self.ascent, rng);
        if let Some(point) = end.filter(|point| self.region.contains(point)) {
            self.offer(point);
        }
    }

    /// Takes the best discrete move, or all the good ones at once if that is better still. None if none gains.
    fn hop(&mut self, rng: &mut Rng) -> Option<Hop> {
        let neighbours = self.region.neighbours(&self.best, rng);
        if neighbours.is_empty() {
            return None;
        }
        let mut gains: Vec<(f64, Point)> =
            self.heights(&neighbours).into_iter().zip(neighbours).collect();
        gains.retain(|(height, _)| *height > self.height);
        gains.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (height, point) = gains.first().cloned()?;

        let origin = std::mem::replace(&mut self.best, point);
        self.height = height;
        let mut merged = self.best.clone();
        for (_, point) in &gains[1..] {
            let changed: Vec<usize> =
                (0..origin.0.len()).filter(|&at| !same(point.0[at], origin.0[at])).collect();
            if changed.iter().all(|&at| same(merged.0[at], origin.0[at])) {
                changed.iter().for_each(|&at| merged.0[at] = point.0[at]);
            }
        }
        if merged != self.best && self.region.contains(&merged) {
            self.offer(merged);
        }
        let is_step =
            self.region.space.parameters.iter().zip(origin.0.iter().zip(&self.best.0)).all(
                |(parameter, (&from, &to))| {
                    same(from, to)
                        || (parameter.fine_range().is_some() && from.abs() > 0.0 && to.abs() > 0.0)
                },
            );
        Some(if is_step { Hop::Step } else { Hop::Leap })
    }
}
