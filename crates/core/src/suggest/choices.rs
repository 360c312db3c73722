//! The points that one ask may still be given, and how to pick among them without a model.

use std::collections::HashSet;

use rand::seq::IndexedRandom;

use super::Ask;
use super::terrain::Terrain;
use crate::plan::Plan;
use crate::space::{Point, Region, Space, features_of, squared_distance};
use crate::{History, Problem, Rng};

/// The share of each range that the first points of the default design cover.
const INSET: f64 = 0.7;
/// A space of at most this many points is scored whole.
const LISTED: usize = 512;

/// Pending and finished points, and those planned in this call.
pub struct Taken<'a> {
    pub history: &'a History,
    pub planned: HashSet<Point>,
}

impl Taken<'_> {
    pub fn len(&self) -> usize {
        self.history.len() + self.planned.len()
    }
}

pub struct Choices<'a> {
    pub space: &'a Space,
    pub region: Terrain<'a>,
    /// All the points, where they are few or the ask names them.
    pub listed: Option<Vec<Point>>,
    /// Points that are no choice although they are not taken.
    pub barred: HashSet<Point>,
    allow_repeats: bool,
    /// Whether the ask itself narrows the region.
    pub is_narrowed: bool,
}

impl<'a> Choices<'a> {
    pub fn new(problem: &'a Problem, region: &'a Region<'a>, ask: &Ask) -> Self {
        let listed = match &ask.candidates {
            Some(candidates) => {
                Some(candidates.iter().filter(|point| region.contains(point)).cloned().collect())
            }
            None => region.enumerate(LISTED),
        };
        let (space, region) = (problem.space(), Terrain::new(problem, region));
        Self {
            space,
            region,
            listed,
            barred: HashSet::new(),
            allow_repeats: ask.allow_repeats,
            is_narrowed: ask.restriction != Default::default() || !ask.shared.is_empty(),
        }
    }

    pub fn is_free(&self, point: &Point, taken: &Taken) -> bool {
        let is_taken = || taken.history.contains(point) || taken.planned.contains(point);
        (self.allow_repeats || !is_taken()) && !self.barred.contains(point)
    }

    /// Whether that gave a new list. Where nearly all points are taken, there are not many more to list.
    pub fn list_the_rest(&mut self, taken: &Taken) -> bool {
        self.listed.is_none() && {
            self.listed = self.region.enumerate(4 * (taken.len() + self.barred.len()) + 4096);
            self.listed.is_some()
        }
    }

    /// The design's `index`-th point, or a free one near it. `None` if none is left.
    pub fn spread(
        &mut self,
        plan: &Plan,
        seed: u64,
        index: usize,
        taken: &Taken,
        rng: &mut Rng,
    ) -> Option<Point> {
        let centre =
            (plan.starts_at_centre && index == 0).then(|| self.region.centre(rng)).flatten();
        let block = plan.initial_trials.value.max(1);
        let index = index.saturating_sub(usize::from(plan.starts_at_centre));
        let wanted = centre.or_else(|| {
            let point = self.region.design(plan.initial_design.value, seed, index, block, rng)?;
            if plan.starts_at_centre && index < block {
                self.drawn_in(point, rng)
            } else {
                Some(point)
            }
        });
        if self.listed.is_none() {
            if wanted.as_ref().is_some_and(|point| self.is_free(point, taken)) {
                return wanted;
            }
            for count in [4, 64, 1024] {
                if let Some(point) = self
                    .region
                    .sample(rng, count)
                    .into_iter()
                    .find(|point| self.is_free(point, taken))
                {
                    return Some(point);
                }
            }
            self.list_the_rest(taken);
        }
        let mut listed = self.listed.take()?;
        listed.retain(|point| self.is_free(point, taken));
        let nearest = self.nearest(&listed, wanted, rng);
        self.listed = Some(listed);
        nearest
    }

    /// The first few points say more about the whole space when they keep off its rim.
    fn drawn_in(&self, point: Point, rng: &mut Rng) -> Option<Point> {
        let mut features = features_of(self.space, &point);
        for (feature, column) in features.iter_mut().zip(self.space.columns()) {
            // An ingredient that is left out stays out.
            if column.has_interior() && *feature > 0.0 {
                *feature = 0.5 + INSET * (*feature - 0.5);
            }
        }
        self.region.snap(&features, rng).or(Some(point))
    }

    fn nearest(&self, points: &[Point], wanted: Option<Point>, rng: &mut Rng) -> Option<Point> {
        let Some(wanted) = wanted.map(|point| features_of(self.space, &point)) else {
            return points.choose(rng).cloned();
        };
        let distance =
            |point: &&Point| squared_distance(&features_of(self.space, point), &wanted).to_bits();
        points.sample(rng, 2 * LISTED).min_by_key(distance).cloned()
    }
}
