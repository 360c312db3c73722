//! The points that one ask may still be given.

use std::collections::HashSet;

use super::domain::{self, SearchDomain};
use crate::space::{Point, Region, Space};
use crate::{Ask, History, Problem};

/// A space of at most this many points is scored whole.
pub const LISTED: usize = 512;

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
    pub region: &'a Region<'a>,
    pub domain: Box<dyn SearchDomain + 'a>,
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
        Self {
            space: problem.space(),
            region,
            domain: domain::of(problem, region),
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
}
