//! Chooses which trials a model sees, so that its cost stays flat however large the study grows.

use std::collections::BTreeSet;

use crate::space::squared_distance;
use crate::{History, Problem};

/// All finished trials, or if they exceed `most`: the latest, and an even cover that their values have
/// no say in. In id order.
pub fn select_fairly(history: &History, most: usize) -> Vec<u64> {
    let finished = history.finished();
    if finished.len() <= most {
        return finished.keys().copied().collect();
    }
    let latest = finished.keys().rev().copied().take(most / 8);
    cover(history, most - most / 8).chain(latest).collect::<BTreeSet<_>>().into_iter().collect()
}

/// Up to `count` trials. Strides that are powers of two keep the same ones from one call to the next.
fn cover(history: &History, count: usize) -> impl Iterator<Item = u64> {
    let finished = history.finished();
    let [first, last] =
        [finished.keys().next(), finished.keys().next_back()].map(|id| *id.unwrap_or(&0));
    let stride = ((last - first) / count as u64 + 1).next_power_of_two() as usize;
    (first..=last).step_by(stride).filter_map(|id| finished.range(id..).next().map(|(id, _)| *id))
}

/// All finished trials, or if they exceed `capacity`: the best, the latest, a thin cover of the
/// whole study, and the nearest to the best. In id order.
pub fn select(problem: &Problem, history: &History, capacity: usize) -> Vec<u64> {
    let finished = history.finished();
    if finished.len() <= capacity {
        return finished.keys().copied().collect();
    }
    let cover = |count: usize| cover(history, count);
    let latest = || finished.keys().rev().copied();
    let mut leaders: Vec<u64> = history.leaders(problem).into_iter().map(|(id, _)| id).collect();
    if leaders.len() <= 1 {
        leaders = history.best_first().take(capacity / 4).collect();
    } else {
        leaders = leaders.iter().copied().step_by(leaders.len().div_ceil(capacity / 2)).collect();
    }
    let mut chosen: BTreeSet<u64> = leaders
        .iter()
        .copied()
        .chain(latest().take(capacity / 8))
        .chain(cover(capacity / 4))
        .collect();
    let mut others: Vec<u64> =
        latest().take(2 * capacity).filter(|id| !chosen.contains(id)).collect();
    if let (Some(best), 1) = (leaders.first(), problem.objectives().len()) {
        others.extend(
            history
                .best_first()
                .take(capacity)
                .chain(cover(2 * capacity))
                .filter(|id| !chosen.contains(id)),
        );
        others.sort_unstable();
        others.dedup();
        let space = problem.space();
        let (mut centre, mut features) =
            (vec![0.0; space.columns().len()], vec![0.0; space.columns().len()]);
        space.encode(&finished[best].point, &mut centre);
        others.sort_by_cached_key(|id| {
            space.encode(&finished[id].point, &mut features);
            squared_distance(&centre, &features).to_bits()
        });
    }
    others.truncate(capacity.saturating_sub(chosen.len()));
    chosen.extend(others);
    chosen.into_iter().collect()
}
