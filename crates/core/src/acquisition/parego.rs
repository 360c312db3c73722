//! One number for all objectives, with a model of its own (ParEGO; Knowles, 2006).

use rand::RngExt;
use rand_distr::Exp1;

use crate::Rng;
use crate::gp::{Data, Focus};
use crate::model::{BaselinePoint, Ensemble, FantasyModels, FitState};
use crate::numerics::pareto;
use crate::strategy::{Acquisition, Batch, Plan};
use crate::study::reference;

/// The least share of its spread that an objective is scaled by, so that none swamps the others.
const LEAST_EXTENT: f64 = 0.1;
/// The weight of the plain sum, which keeps points that are only weakly optimal from winning.
const AUGMENTATION: f64 = 0.05;

pub struct Scalarized {
    pub ensemble: Ensemble,
    /// The best value among legal, feasible points, pending ones included.
    pub best: Option<f64>,
}

impl Scalarized {
    /// Whether the plan's acquisition cannot use the objectives' own models.
    pub fn is_needed(models: &FantasyModels, plan: &Plan) -> bool {
        let has_target =
            models.objectives().iter().any(|&j| models.problem.objectives()[j].target.is_some());
        match plan.acquisition.value {
            Acquisition::Ehvi | Acquisition::Variance => false,
            Acquisition::Ei if plan.xi == 0.0 && plan.batch.value != Batch::Qei => false,
            Acquisition::Ei
            | Acquisition::Pi
            | Acquisition::Ucb
            | Acquisition::Thompson
            | Acquisition::Kg
            | Acquisition::Parego => has_target || models.objectives().len() > 1,
        }
    }

    /// Draws weights for an augmented Chebyshev distance from the ideal point, and models it.
    pub fn draw(
        models: &FantasyModels,
        plan: &Plan,
        state: &mut FitState,
        rng: &mut Rng,
        out_of_time: &(dyn Fn() -> bool + Sync),
    ) -> Option<Self> {
        let has_illegal_leader = models.has_illegal_leader();
        let utilities: Vec<Vec<f64>> = match has_illegal_leader {
            false => models.legal().map(|known| known.utilities.clone()).collect(),
            true => models.within_reach().map(|known| known.utilities.clone()).collect(),
        };
        utilities.first()?;
        let front = pareto::front_points(&utilities);
        let reference = reference(models.problem, models.objectives(), &front);
        let scale = |j: usize| {
            let ideal = utilities.iter().map(|point| point[j]).fold(f64::NEG_INFINITY, f64::max);
            let all = || models.baseline.iter().map(|known| known.utilities[j]);
            let spread = all().fold(ideal, f64::max) - all().fold(ideal, f64::min);
            // Until something passes the reference, aim beyond it.
            let extent = (ideal - reference[j]).max(LEAST_EXTENT * spread).max(f64::MIN_POSITIVE);
            (ideal.max(reference[j] + extent), rng.sample::<f64, _>(Exp1) / extent)
        };
        let scales: Vec<(f64, f64)> = (0..reference.len()).map(scale).collect();
        let value = |known: &BaselinePoint| {
            let shortfalls = known
                .utilities
                .iter()
                .zip(&scales)
                .map(|(utility, (ideal, weight))| (utility - ideal) * weight);
            shortfalls.clone().fold(f64::INFINITY, f64::min)
                + AUGMENTATION * shortfalls.sum::<f64>()
        };
        let (finished, pending): (Vec<&BaselinePoint>, Vec<&BaselinePoint>) =
            models.baseline.iter().partition(|known| known.id.is_some());
        let values: Vec<f64> = finished.iter().map(|known| value(known)).collect();
        let features = finished.iter().flat_map(|known| &known.features).copied().collect();
        let data =
            Data::new(models.problem.space().columns().len(), features, &values, &[], Focus::Best)?;
        let mut ensemble = models.fitter(out_of_time).learn(&data, state)?;
        let counts = |known: &BaselinePoint| known.is_legal && models.meets_limits(known);
        let mut best = finished
            .iter()
            .enumerate()
            .filter(|(_, known)| counts(known))
            .map(|(row, _)| ensemble.fitted(row))
            .reduce(f64::max);
        for known in pending {
            let expected =
                ensemble.fantasize(&known.features, plan.batch.value == Batch::ConstantLiar);
            best = best.into_iter().chain(counts(known).then_some(expected)).reduce(f64::max);
        }
        if has_illegal_leader {
            best = models.feasible().map(value).reduce(f64::max);
        }
        Some(Self { ensemble, best })
    }
}
