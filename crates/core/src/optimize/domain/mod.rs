//! Where the search may move. Every point that a domain returns is legal.

mod embedded;
mod whole;

use crate::space::{Ascent, Design, Point, Region, Surface};
use crate::strategy::ModelKind;
use crate::{Problem, Rng};
use embedded::Embedded;
use whole::WholeRegion;

pub trait SearchDomain {
    /// The `index`-th point of a design that is stratified in blocks of `block`.
    fn design(
        &self,
        design: Design,
        seed: u64,
        index: usize,
        block: usize,
        rng: &mut Rng,
    ) -> Option<Point>;

    fn sample(&self, rng: &mut Rng, count: usize) -> Vec<Point>;

    /// A point of the domain near these features.
    fn snap(&self, features: &[f64], rng: &mut Rng) -> Option<Point>;

    /// Never returns a point that is worse than the start.
    fn ascend(
        &self,
        start: &Point,
        surface: &mut dyn Surface,
        ascent: &Ascent,
        rng: &mut Rng,
    ) -> (Point, f64);
}

/// The part of `region` that the plan searches.
pub fn of<'a>(problem: &'a Problem, region: &'a Region<'a>) -> Box<dyn SearchDomain + 'a> {
    use ModelKind::*;
    let whole =
        WholeRegion { space: problem.space(), region, optimizer: problem.plan().optimizer.value };
    match problem.plan().model.value {
        Rembo | Alebo => Box::new(Embedded::new(problem, whole)),
        Bounded | Exact | Sparse | RandomFeatures | Additive | DeepKernel => Box::new(whole),
    }
}
