//! The legal points of one ask.

use rand::RngExt;

use super::parameter::MIDDLE;
use super::point::same;
use super::{Point, Settings, Space};
use crate::{Invalid, Rng};

/// What one ask adds to the study's definition.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Restriction {
    pub fixed: Settings,
    pub constraints: Vec<String>,
}

/// Everything that a region returns is legal as printed.
#[derive(Clone, Debug)]
pub struct Region<'a> {
    pub(super) space: &'a Space,
    /// The value that each parameter must keep, if any.
    pub(super) held: Vec<Option<f64>>,
}

impl Space {
    pub fn region(&self, restriction: &Restriction) -> Result<Region<'_>, Invalid> {
        let mut held = vec![None; self.len()];
        for (name, value) in &restriction.fixed {
            let at = |message| Invalid::new(format!("fixed.{name}"), message);
            let index = self.find(name).map_err(at)?;
            held[index] = Some(self.parameters[index].read_legal(value).map_err(at)?);
        }
        if !restriction.constraints.is_empty() {
            return Err(Invalid::new("constraints", "rules are not supported yet"));
        }
        Ok(Region { space: self, held })
    }
}

impl Region<'_> {
    pub fn contains(&self, point: &Point) -> bool {
        self.space.is_legal(point)
            && self
                .held
                .iter()
                .zip(&point.0)
                .all(|(held, &value)| held.is_none_or(|held| same(held, value)))
    }

    /// The part of this region where these parameters keep the value that they have in `like`.
    pub fn holding(&self, parameters: &[usize], like: &Point) -> Region<'_> {
        let mut region = self.clone();
        parameters.iter().for_each(|&index| region.held[index] = Some(like.0[index]));
        region
    }

    /// A point in the middle of the numeric ranges, with random categories.
    pub fn centre(&self, rng: &mut Rng) -> Option<Point> {
        let middle = |column: &super::Column| if column.categorical { f64::NAN } else { MIDDLE };
        self.snap(&self.space.columns.iter().map(middle).collect::<Vec<_>>(), rng)
    }

    /// About uniform draws.
    pub fn sample(&self, rng: &mut Rng, count: usize) -> Vec<Point> {
        (0..count)
            .map(|_| self.build(|index| self.space.parameters[index].quantile(rng.random())))
            .collect()
    }

    /// A legal point near these features. Descriptor columns are ignored.
    pub fn snap(&self, features: &[f64], rng: &mut Rng) -> Option<Point> {
        Some(self.build(|index| {
            let parameter = &self.space.parameters[index];
            parameter
                .value_near(features[parameter.column])
                .unwrap_or_else(|| parameter.quantile(rng.random()))
        }))
    }

    /// A point with these values, apart from the parameters that are held or inactive.
    pub(super) fn build(&self, mut value: impl FnMut(usize) -> f64) -> Point {
        let mut values: Vec<f64> = self
            .held
            .iter()
            .enumerate()
            .map(|(index, held)| held.unwrap_or_else(|| value(index)))
            .collect();
        self.space.settle(&mut values, value);
        Point(values)
    }
}
