//! All of a region, climbed by the plan's optimiser.

use super::SearchDomain;
use crate::Rng;
use crate::optimize::evolution;
use crate::space::{Ascent, Design, Point, Region, Space, Surface};
use crate::strategy::Optimizer;

pub struct WholeRegion<'a> {
    pub space: &'a Space,
    pub region: &'a Region<'a>,
    pub optimizer: Optimizer,
}

impl SearchDomain for WholeRegion<'_> {
    fn design(
        &self,
        design: Design,
        seed: u64,
        index: usize,
        block: usize,
        _: &mut Rng,
    ) -> Option<Point> {
        self.region.design(design, seed, index, 1, block).pop()
    }

    fn sample(&self, rng: &mut Rng, count: usize) -> Vec<Point> {
        self.region.sample(rng, count)
    }

    fn snap(&self, features: &[f64], rng: &mut Rng) -> Option<Point> {
        self.region.snap(features, rng)
    }

    fn ascend(
        &self,
        start: &Point,
        surface: &mut dyn Surface,
        ascent: &Ascent,
        rng: &mut Rng,
    ) -> (Point, f64) {
        match self.optimizer {
            Optimizer::Lbfgs => self.region.ascend(start, surface, ascent, rng),
            Optimizer::Cmaes => {
                evolution::ascend(self.space, self.region, start, surface, ascent, rng)
            }
        }
    }
}
