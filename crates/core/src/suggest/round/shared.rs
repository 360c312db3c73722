//! Batches in which some parameters take one value.

use std::collections::HashSet;

use super::Round;
use crate::optimize::{Choices, MultiStart};
use crate::space::{Point, Region};
use crate::strategy::Plan;
use crate::{Ask, Suggestion};

/// Shared values that are tried before the roomiest of them has to do.
const TRIES: usize = 128;
/// A region with more points than this is taken to have room.
const ROOMY: usize = 20_000;

impl Round<'_> {
    /// The shared values are those of the best single point that leaves room for the whole batch.
    pub(super) fn shared_batch(
        &mut self,
        ask: &Ask,
        plan: &Plan,
        region: &Region,
        shared: &[usize],
    ) -> Vec<Suggestion> {
        let (mut choices, mut search) =
            (Choices::new(self.problem, region, ask), MultiStart::default());
        let mut roomiest: Option<(usize, Suggestion)> = None;
        for _ in 0..TRIES {
            let Some(first) = self.pick(plan, &mut choices, &mut search) else { break };
            let few = self.free_points(ask, &region.holding(shared, &first.point));
            let room = few.as_ref().map_or(usize::MAX, HashSet::len);
            choices.barred.extend(few.into_iter().flatten().chain([first.point.clone()]));
            if roomiest.as_ref().is_none_or(|(most, _)| room > *most) {
                roomiest = Some((room, first));
            }
            if room >= ask.count || ask.allow_repeats || (self.call.out_of_time)() {
                break;
            }
        }
        let Some((_, first)) = roomiest.filter(|_| ask.count > 0) else { return Vec::new() };
        let held = region.holding(shared, &first.point);
        let mut batch = vec![self.hand_out(first)];
        batch.extend(self.batch(ask, plan, &held, ask.count - 1));
        batch
    }

    /// `None` if there are plenty.
    fn free_points(&mut self, ask: &Ask, region: &Region) -> Option<HashSet<Point>> {
        let choices = Choices::new(self.problem, region, ask);
        let limit = (ask.count + self.taken.len()).min(ROOMY);
        let listed = choices.listed.clone().or_else(|| region.enumerate(limit));
        // Rules can pin continuous parameters too, as at the corner of a mixture.
        let points = listed.or_else(|| {
            let drawn = region.sample(&mut self.rng, 4);
            drawn.windows(2).all(|pair| pair[0] == pair[1]).then_some(drawn)
        })?;
        Some(points.into_iter().filter(|point| choices.is_free(point, &self.taken)).collect())
    }
}
