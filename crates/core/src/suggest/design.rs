//! Points that are chosen without a model: the initial design, and more of it where the model cannot help.

use rand::seq::IndexedRandom;

use crate::Rng;
use crate::optimize::{Choices, LISTED, Taken};
use crate::space::{Design, Point, features_of, squared_distance};
use crate::strategy::{InitialDesign, Layout, Plan};

/// Random points in which to look for a free one. Nearly always the first few will do.
const DRAWS: [usize; 3] = [4, 64, 1024];

impl Choices<'_> {
    /// The design's `index`-th point, or a free one near it. `None` if none is left.
    pub(super) fn spread(
        &mut self,
        plan: &Plan,
        seed: u64,
        index: usize,
        taken: &Taken,
        rng: &mut Rng,
    ) -> Option<Point> {
        let sequence = match plan.initial_design.value {
            InitialDesign::Sobol => Design::Sobol,
            InitialDesign::LatinHypercube => Design::LatinHypercube,
            InitialDesign::Random => Design::Random,
        };
        let has_centre = plan.initial_layout.has(Layout::Centre);
        // The centre lies in every embedding.
        let centre = (has_centre && index == 0).then(|| self.region.centre(rng)).flatten();
        let block = plan.initial_trials.value.max(1);
        let index = index.saturating_sub(usize::from(has_centre));
        let wanted = centre.or_else(|| self.domain.design(sequence, seed, index, block, rng));
        if self.listed.is_none() {
            if wanted.as_ref().is_some_and(|point| self.is_free(point, taken)) {
                return wanted;
            }
            for count in DRAWS {
                if let Some(point) = self
                    .domain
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

    fn nearest(&self, points: &[Point], wanted: Option<Point>, rng: &mut Rng) -> Option<Point> {
        let Some(wanted) = wanted.map(|point| features_of(self.space, &point)) else {
            return points.choose(rng).cloned();
        };
        let distance =
            |point: &&Point| squared_distance(&features_of(self.space, point), &wanted).to_bits();
        points.sample(rng, 2 * LISTED).min_by_key(distance).cloned()
    }
}
