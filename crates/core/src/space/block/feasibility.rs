//! Finds a first legal point of a block and how to draw more, or else the rules that are in conflict.

use std::sync::Arc;

use rand::SeedableRng;

use super::program::Verdict;
use super::{Block, Supply};
use crate::Rng;
use crate::space::Space;
use crate::space::clause::{Group, Origin};

/// Rejection is used if at least `ENOUGH` of `PROBES` plain draws are legal.
const PROBES: usize = 48;
const ENOUGH: usize = 10;
/// Blocks with more legal points than this are walked, not kept as a list.
const MAX_LISTED: usize = 1024;
/// How many times a part of the rules is tried in search of a smaller conflict.
const MAX_TRIALS: usize = 24;

/// Rules that no point was found to meet.
pub struct Conflict {
    pub rules: Vec<Arc<Origin>>,
    /// The held parameters that those rules reach.
    pub held: Vec<usize>,
    /// False if the search gave up.
    pub proven: bool,
}

impl Block {
    /// `held` and `hint`, a point that may be legal, have an entry for each parameter of the space.
    pub fn new(
        space: &Space,
        group: &Group,
        held: &[Option<f64>],
        hint: Option<&[f64]>,
    ) -> Result<Block, Conflict> {
        let mut block = Block::outline(space, group, held);
        match block.survey(hint.map(|hint| block.gather(hint))) {
            Ok(supply) => block.supply = supply,
            Err(proven) => return Err(narrow(space, group.clone(), held, proven, block.cost)),
        }
        Ok(block)
    }

    /// The error says whether it is proven that there is no legal point.
    fn survey(&self, hint: Option<Vec<f64>>) -> Result<Supply, bool> {
        // A seed of its own: whether a study is accepted must not depend on luck.
        let rng = &mut Rng::seed_from_u64(0);
        let locks = self.locks();
        let draw = |rng: &mut Rng| {
            let mut values = self.blank();
            self.draw(&mut values, &locks, rng);
            values
        };
        let mut legal: Vec<Vec<f64>> =
            (0..PROBES).map(|_| draw(rng)).filter(|values| self.holds(values)).collect();
        // Plain draws never land on an exact number, and would miss every branch that needs one.
        let has_thin_parts =
            self.roles.iter().zip(&self.parameters).zip(&locks).any(|((role, parameter), lock)| {
                !lock
                    && parameter.levels().is_none()
                    && (role.bound_to_curve || (role.switch && !parameter.has_zero_gap()))
            });
        if legal.len() >= ENOUGH && !has_thin_parts {
            return Ok(Supply::Rejection(legal.remove(0)));
        }
        if let Some(all) = self.list(MAX_LISTED.min(200_000 / self.members.len())) {
            return if all.is_empty() { Err(true) } else { Ok(Supply::List(all)) };
        }
        let repaired = |mut values: Vec<f64>, attempts: usize, rng: &mut Rng| {
            self.settle(&mut values, rng);
            self.repair_within(attempts, &mut values, &locks, rng).then_some(values)
        };
        let known = legal.pop().or(hint.filter(|hint| self.holds(hint)));
        if let Some(anchor) =
            known.or_else(|| repaired(draw(rng), (20_000 / self.cost).clamp(1, 8), rng))
        {
            return Ok(Supply::Walk(anchor));
        }
        let solved = match self.solve_rows() {
            Verdict::Impossible => return Err(true),
            Verdict::Solved(values) => repaired(values, (20_000 / self.cost).clamp(1, 16), rng),
            Verdict::Unknown => None,
        };
        let searched =
            || (0..(20_000 / self.cost).min(400)).find_map(|_| repaired(draw(rng), 4, rng));
        solved.or_else(searched).map(Supply::Walk).ok_or(false)
    }
}

/// Drops rules, in ever smaller runs, for as long as the rest still cannot be met.
fn narrow(
    space: &Space,
    mut group: Group,
    held: &[Option<f64>],
    mut proven: bool,
    cost: usize,
) -> Conflict {
    let origins = |group: &Group| {
        let mut origins: Vec<Arc<Origin>> =
            group.clauses.iter().map(|clause| clause.origin.clone()).collect();
        origins.dedup_by(|a, b| Arc::ptr_eq(a, b));
        origins
    };
    let mut rules = origins(&group);
    let (mut run, mut at) = (rules.len().div_ceil(2), 0);
    for _ in 0..(200_000 / cost).min(MAX_TRIALS) {
        if at >= rules.len() {
            (run, at) = (if run == 1 { 0 } else { run.div_ceil(2) }, 0);
        }
        if run == 0 || rules.len() == 1 {
            break;
        }
        let dropped = &rules[at..rules.len().min(at + run)];
        let mut rest = group.clauses.clone();
        rest.retain(|clause| !dropped.iter().any(|origin| Arc::ptr_eq(origin, &clause.origin)));
        let failure = space.groups(&rest).into_iter().find_map(|part| {
            let is_proof = Block::outline(space, &part, held).survey(None).err()?;
            (is_proof || !proven).then_some((part, is_proof))
        });
        match failure {
            Some(smaller) => {
                (group, proven) = smaller;
                rules = origins(&group);
            }
            None => at += run,
        }
    }
    Conflict {
        rules,
        held: group.members.into_iter().filter(|&index| held[index].is_some()).collect(),
        proven,
    }
}
