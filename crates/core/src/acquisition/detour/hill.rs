//! A restart from a trial that is better than all of its neighbours, as in topographical
//! optimisation (Törn and Viitanen, 1992).
//!
//! A model that has learned one hill takes a good result on the flank of another for its top, and
//! sees no reason to look there again.

use super::stall::hair;
use crate::acquisition::{AcquisitionContext, Sum, Term};
use crate::model::{BaselinePoint, Ensemble, FantasyModels};
use crate::space::squared_distance;

/// How many of the best trials below the peak are looked at.
const CANDIDATES: usize = 64;
/// A hill is worth climbing while it rises above its neighbours by this share of what it lacks to the best.
const PROMISE: f64 = 0.25;
/// What a step to the edge of its neighbourhood costs, in log improvement.
const LEASH: f64 = 1.0;

pub struct Hill<'a> {
    ensemble: &'a Ensemble,
    top: &'a BaselinePoint,
    /// Of its neighbourhood.
    squared_radius: f64,
}

impl<'a> Hill<'a> {
    pub fn most_promising(models: &'a FantasyModels) -> Option<Self> {
        let ensemble = models.metrics[0].as_ref()?;
        if models.problem.objectives()[0].target.is_some() {
            return None;
        }
        let (best, hair) = (models.incumbent()?.utilities[0], hair(models)?);
        let mut ranked: Vec<&BaselinePoint> = models.contenders().collect();
        ranked.sort_by(|a, b| b.utilities[0].total_cmp(&a.utilities[0]));
        let neighbours = models.problem.space().len() + 1;
        let hill = |top: &'a BaselinePoint| {
            let others = ranked.iter().filter(|other| !std::ptr::eq(**other, top));
            let mut around: Vec<(f64, f64)> = others
                .map(|other| (squared_distance(&top.features, &other.features), other.utilities[0]))
                .collect();
            around.sort_by(|a, b| a.0.total_cmp(&b.0));
            let (around, height) = (around.get(..neighbours)?, top.utilities[0]);
            if around.iter().any(|other| other.1 >= height) {
                return None;
            }
            let rise = around.iter().map(|other| height - other.1).sum::<f64>() / neighbours as f64;
            let (promise, squared_radius) =
                (rise / (best - height), around[neighbours - 1].0 / 4.0);
            (promise > PROMISE && squared_radius > 0.0)
                .then_some((promise, Self { ensemble, top, squared_radius }))
        };
        let lower =
            ranked.iter().filter(|known| known.id.is_some() && best - known.utilities[0] > hair);
        let hills = lower.take(CANDIDATES).filter_map(|top| hill(top));
        hills.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, hill)| hill)
    }
}

impl<'a> AcquisitionContext<'a> {
    /// Expected improvement over the hill's own top, near it.
    pub(in crate::acquisition) fn climb(&self, hill: Hill<'a>) -> Sum<'a> {
        let mut terms = self.log_ei((hill.ensemble, hill.top.utilities[0]), 0.0, true);
        terms.push(Box::new(hill));
        let mut sum = self.weighted(terms.into());
        // The prior would pull it back to the best point.
        sum.take_priors();
        sum
    }
}

impl Term for Hill<'_> {
    fn add_gradient(&mut self, features: &[f64], gradient: &mut [f64]) -> f64 {
        let out = squared_distance(features, &self.top.features) / self.squared_radius;
        for (slope, (x, t)) in gradient.iter_mut().zip(features.iter().zip(&self.top.features)) {
            if (x - t).abs() < 1.0 {
                *slope -= 4.0 * LEASH * out * (x - t) / self.squared_radius;
            }
        }
        -LEASH * out * out
    }
}
