//! One number for all objectives, with a model of its own (ParEGO; Knowles, 2006).

use rand::RngExt;
use rand_distr::Exp1;

use crate::Rng;
use crate::best::reference;
use crate::gp::{Data, Focus};
use crate::math::pareto;
use crate::plan::Plan;
use crate::strategy::{Acquisition, Batch};
use crate::surrogate::{Lesson, Outlook, Standing, Surrogate};

/// The weight of the plain sum, which keeps points that are only weakly optimal from winning.
const AUGMENTATION: f64 = 0.05;

pub struct Scalarized {
    pub surrogate: Surrogate,
    /// The best value among legal, feasible points, pending ones included.
    pub best: Option<f64>,
}

impl Scalarized {
    /// Whether the plan's acquisition cannot use the objectives' own models.
    pub fn is_needed(outlook: &Outlook, plan: &Plan) -> bool {
        let has_target =
            outlook.objectives.iter().any(|&j| outlook.problem.objectives()[j].target.is_some());
        match plan.acquisition.value {
            Acquisition::Ehvi | Acquisition::Variance => false,
            Acquisition::Ei if plan.xi == 0.0 && plan.batch.value != Batch::Qei => false,
            _ => has_target || outlook.objectives.len() > 1,
        }
    }

    /// Draws weights for an augmented Chebyshev distance from the ideal point, and models it.
    pub fn draw(
        outlook: &Outlook,
        plan: &Plan,
        lesson: &mut Lesson,
        rng: &mut Rng,
    ) -> Option<Self> {
        let has_illegal_leader = outlook.has_illegal_leader();
        let utilities: Vec<Vec<f64>> = match has_illegal_leader {
            false => outlook.legal().map(|standing| standing.utilities.clone()).collect(),
            true => outlook.within_reach().map(|standing| standing.utilities.clone()).collect(),
        };
        utilities.first()?;
        let front = pareto::front_points(&utilities);
        let reference = reference(outlook.problem, &outlook.objectives, &front);
        let scale = |j: usize| {
            let ideal = utilities.iter().map(|point| point[j]).fold(f64::NEG_INFINITY, f64::max);
            let all = || outlook.standings.iter().map(|standing| standing.utilities[j]);
            let spread = all().fold(ideal, f64::max) - all().fold(ideal, f64::min);
            // Until something passes the reference, aim beyond it.
            let extent = (ideal - reference[j]).max(0.1 * spread).max(f64::MIN_POSITIVE);
            (ideal.max(reference[j] + extent), rng.sample::<f64, _>(Exp1) / extent)
        };
        let scales: Vec<(f64, f64)> = (0..reference.len()).map(scale).collect();
        let value = |standing: &Standing| {
            let shortfalls = standing
                .utilities
                .iter()
                .zip(&scales)
                .map(|(utility, (ideal, weight))| (utility - ideal) * weight);
            shortfalls.clone().fold(f64::INFINITY, f64::min)
                + AUGMENTATION * shortfalls.sum::<f64>()
        };
        let (finished, pending): (Vec<&Standing>, Vec<&Standing>) =
            outlook.standings.iter().partition(|standing| standing.id.is_some());
        let values: Vec<f64> = finished.iter().map(|standing| value(standing)).collect();
        let features = finished.iter().flat_map(|standing| &standing.features).copied().collect();
        let data = Data::new(
            outlook.problem.space().columns().len(),
            features,
            &values,
            &[],
            Focus::Best,
        )?;
        let mut surrogate = outlook.learner.learn(&data, lesson)?;
        let counts = |standing: &Standing| standing.is_legal && standing.violation == 0.0;
        let mut best = finished
            .iter()
            .enumerate()
            .filter(|(_, standing)| counts(standing))
            .map(|(row, _)| surrogate.fitted(row))
            .reduce(f64::max);
        for standing in pending {
            let expected =
                surrogate.expect(&standing.features, plan.batch.value == Batch::ConstantLiar);
            best = best.into_iter().chain(counts(standing).then_some(expected)).reduce(f64::max);
        }
        if has_illegal_leader {
            best = outlook.feasible().map(value).reduce(f64::max);
        }
        Some(Self { surrogate, best })
    }
}
