//! The legal points of one ask.

use std::collections::HashMap;
use std::sync::Arc;

use rand::RngExt;

use super::block::{Block, Conflict};
use super::clause::Clause;
use super::parameter::MIDDLE;
use super::{Column, Point, Rules, Settings, Space};
use crate::{Invalid, Rng};

/// What one ask adds to the study's definition.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Restriction {
    pub fixed: Settings,
    pub constraints: Vec<String>,
}

/// Everything that a region returns is legal as printed. Only a fixed value may lie between its steps.
#[derive(Clone, Debug)]
pub struct Region<'a> {
    pub(super) space: &'a Space,
    /// The value that each parameter must keep, if any.
    pub(super) held: Vec<Option<f64>>,
    pub(super) rules: Arc<Rules>,
    /// It was told to hold values that no legal point has.
    pub(super) empty: bool,
}

impl Space {
    /// Errors have the paths of an ask's fields: `fixed` and `constraints`.
    pub fn region(&self, restriction: &Restriction) -> Result<Region<'_>, Invalid> {
        let mut region = Region {
            space: self,
            held: vec![None; self.len()],
            rules: self.rules.clone(),
            empty: false,
        };
        if restriction.fixed.is_empty() && restriction.constraints.is_empty() {
            return Ok(region);
        }
        let mut added = self.read_rules(&restriction.constraints)?;
        for (name, value) in &restriction.fixed {
            let at = |message| Invalid::new(format!("fixed.{name}"), message);
            let index = self.find(name).map_err(at)?;
            region.held[index] = Some(self.parameters[index].read_given(value).map_err(at)?);
            if !self.parameters[index].when.is_empty() {
                added.push(self.activity(index, true));
            }
        }
        let clauses = self.rules.clauses.iter().chain(&added).cloned().collect();
        let rules = self.arrange(clauses, &region.held, &self.rules, None);
        region.rules = rules.map_err(|conflict| self.explain(&conflict, Some(&added)))?;
        Ok(region)
    }

    /// Builds a block for each group of clauses, or takes it from `known` if nothing about it has changed.
    pub(super) fn arrange(
        &self,
        clauses: Vec<Arc<Clause>>,
        held: &[Option<f64>],
        known: &Rules,
        hint: Option<&[f64]>,
    ) -> Result<Arc<Rules>, Conflict> {
        let known: HashMap<usize, &Arc<Block>> =
            known.blocks.iter().map(|block| (block.members[0], block)).collect();
        let blocks =
            self.groups(&clauses).into_iter().map(|group| match known.get(&group.members[0]) {
                Some(&block) if block.serves(&group, held) => Ok(block.clone()),
                _ => Block::new(self, &group, held, hint).map(Arc::new),
            });
        Ok(Arc::new(Rules { blocks: blocks.collect::<Result<_, _>>()?, clauses }))
    }

    /// `added` holds the clauses of an ask: only those, or its fixed values, can be at fault then.
    pub(super) fn explain(&self, conflict: &Conflict, added: Option<&[Arc<Clause>]>) -> Invalid {
        let listed = |mut items: Vec<String>| {
            if items.len() > 8 {
                let more = format!("{} more", items.len() - 7);
                items.splice(7.., [more]);
            }
            items.join(" and ")
        };
        let rules = listed(conflict.rules.iter().map(|rule| rule.text.clone()).collect());
        let mut message = if conflict.proven {
            "no point can meet"
        } else {
            "a long search found no point that meets"
        }
        .to_owned();
        message += &format!(" {rules}{}", if conflict.rules.len() > 1 { " together" } else { "" });
        message += " within the bounds and steps of the parameters";
        if !conflict.held.is_empty() {
            let names =
                conflict.held.iter().map(|&index| format!("`{}`", self.parameters[index].name));
            message += &format!(", with {} fixed", listed(names.collect()));
        }
        let mut blamed = conflict.rules.iter().filter(|rule| {
            added.is_none_or(|added| added.iter().any(|clause| Arc::ptr_eq(&clause.origin, rule)))
        });
        let path = match (blamed.next(), blamed.next()) {
            (Some(only), None) => &only.path,
            (None, _) => "fixed",
            _ => "constraints",
        };
        Invalid::new(path, message)
    }
}

impl Region<'_> {
    pub fn contains(&self, point: &Point) -> bool {
        !self.empty && self.space.admits(point, &self.rules, |index| self.held[index])
    }

    /// The part of this region where these parameters keep the value that they have in `like`, or stay inactive.
    pub fn holding(&self, parameters: &[usize], like: &Point) -> Region<'_> {
        let (space, mut region) = (self.space, self.clone());
        let mut clauses = self.rules.clauses.clone();
        for &index in parameters {
            region.held[index] = Some(like.0[index]);
            if !space.parameters[index].when.is_empty() {
                clauses.push(space.activity(index, !like.0[index].is_nan()));
            }
        }
        let hint = self.contains(like).then_some(&like.0[..]);
        match space.arrange(clauses, &region.held, &self.rules, hint) {
            Ok(rules) => region.rules = rules,
            Err(_) => region.empty = true,
        }
        region
    }

    /// A point near the middle of the numeric ranges, with random categories.
    pub fn centre(&self, rng: &mut Rng) -> Option<Point> {
        let middle = |column: &Column| if column.categorical { f64::NAN } else { MIDDLE };
        let features: Vec<f64> = self.space.columns.iter().map(middle).collect();
        self.snap(&features, rng).or_else(|| self.sample(rng, 1).pop())
    }

    /// About uniform draws.
    pub fn sample(&self, rng: &mut Rng, count: usize) -> Vec<Point> {
        let draw =
            |index: usize, rng: &mut Rng| self.space.parameters[index].quantile(rng.random());
        let count = if self.empty { 0 } else { count };
        let mut points: Vec<Point> =
            (0..count).map(|_| self.build(|index| draw(index, rng))).collect();
        self.rules.blocks.iter().for_each(|block| block.sample(&mut points, rng));
        points.iter_mut().for_each(|point| self.settle(point, |index| draw(index, rng)));
        points
    }

    /// A legal point near these features, if one is found quickly. Descriptor columns are ignored.
    pub fn snap(&self, features: &[f64], rng: &mut Rng) -> Option<Point> {
        let nearest = |index: usize, rng: &mut Rng| {
            let parameter = &self.space.parameters[index];
            parameter.value_near(features).unwrap_or_else(|| parameter.quantile(rng.random()))
        };
        let mut point = self.build(|index| nearest(index, rng));
        for block in &self.rules.blocks {
            let mut values = block.gather(&point.0);
            block.repair(&mut values, &block.locks(), rng).then_some(())?;
            block.scatter(&values, &mut point.0);
        }
        self.settle(&mut point, |index| nearest(index, rng));
        (!self.empty).then_some(point)
    }

    /// A point with these values, apart from the parameters that are held or inactive. It may break rules.
    pub(super) fn build(&self, mut value: impl FnMut(usize) -> f64) -> Point {
        let mut point = Point(
            self.held
                .iter()
                .enumerate()
                .map(|(at, held)| held.unwrap_or_else(|| value(at)))
                .collect(),
        );
        self.settle(&mut point, value);
        point
    }

    pub(super) fn settle(&self, point: &mut Point, mut value: impl FnMut(usize) -> f64) {
        self.space.settle(&mut point.0, |index| self.held[index].unwrap_or_else(|| value(index)));
    }

    /// The block of each parameter that has one, and its place there.
    pub(super) fn places(&self) -> Vec<Option<(&Block, usize)>> {
        let mut places = vec![None; self.space.len()];
        for block in &self.rules.blocks {
            block
                .members
                .iter()
                .enumerate()
                .for_each(|(member, &index)| places[index] = Some((&**block, member)));
        }
        places
    }
}
