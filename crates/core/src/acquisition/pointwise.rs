//! A score of one model's belief at the point, averaged over the model's members.

use super::Term;
use super::scores::Scored;
use crate::gp::{FittedGp, Gaussian, Predictor};
use crate::model::Ensemble;
use crate::numerics::log_add;

pub struct Pointwise<'a, F> {
    members: Vec<(Predictor<'a>, F)>,
    scores: Vec<Scored>,
}

impl<'a, F: Fn(Gaussian) -> Scored + 'a> Pointwise<'a, F> {
    /// Each member has its own scale, so `score_for` makes a score for each.
    pub fn boxed(ensemble: &'a Ensemble, score_for: impl Fn(&FittedGp) -> F) -> Box<dyn Term + 'a> {
        let members = ensemble
            .members
            .iter()
            .map(|member| (member.posterior().predictor(), score_for(&member.fit)));
        Box::new(Self { members: members.collect(), scores: Vec::new() })
    }
}

impl<F: Fn(Gaussian) -> Scored> Term for Pointwise<'_, F> {
    fn add_values(&mut self, features: &[f64], totals: &mut [f64]) {
        let (mut beliefs, mut sums) =
            (vec![Gaussian::default(); totals.len()], vec![f64::NEG_INFINITY; totals.len()]);
        for (predictor, score) in &mut self.members {
            predictor.beliefs(features, &mut beliefs);
            sums.iter_mut()
                .zip(&beliefs)
                .for_each(|(sum, belief)| *sum = log_add(*sum, score(*belief).value));
        }
        let log_count = (self.members.len() as f64).ln();
        totals.iter_mut().zip(sums).for_each(|(total, sum)| *total += sum - log_count);
    }

    fn add_gradient(&mut self, features: &[f64], gradient: &mut [f64]) -> f64 {
        self.scores.clear();
        self.scores.extend(
            self.members.iter_mut().map(|(predictor, score)| score(predictor.belief(features))),
        );
        let sum =
            self.scores.iter().fold(f64::NEG_INFINITY, |sum, scored| log_add(sum, scored.value));
        for ((predictor, _), scored) in self.members.iter_mut().zip(&self.scores) {
            let share = (scored.value - sum).exp();
            if share * (scored.by_mean.abs() + scored.by_sd.abs()) > 1e-12 {
                predictor.vjp(features, share * scored.by_mean, share * scored.by_sd, gradient);
            }
        }
        sum - (self.members.len() as f64).ln()
    }
}
