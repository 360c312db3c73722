//! Resolves a strategy's `auto` fields into a plan, with reasons.

use super::spec::{InitialTrials, Kappa, Xi, is_auto};
use super::{
    Acquisition, Adjustment, Batch, Choice, Constants, Inference, InitialDesign, KernelFamily,
    KernelName, KernelPlan, Layout, ModelKind, Noise, Optimizer, Outliers, Plan, Strategy, Warp,
    Weight, combinations,
};
use crate::space::Space;
use crate::{Invalid, did_you_mean};

/// Beyond this many objectives, the boxes of exact hypervolume improvement are too many.
const MOST_EHVI_OBJECTIVES: usize = 4;
pub(super) const AS_GIVEN: &str = "The strategy asks for it.";
const AS_NAMED: &str = "A method that is asked for by name is used as it is.";

/// What was given, or else what `auto` means.
fn choose<T>(given: Option<T>, value: T, reason: &'static str) -> Choice<T> {
    given.map_or(Choice { value, reason }, |value| Choice { value, reason: AS_GIVEN })
}

/// What a plan depends on, apart from the strategy.
pub struct Setting<'a> {
    pub space: &'a Space,
    pub objectives: usize,
    pub budget: Option<u64>,
}

impl Plan {
    pub(crate) fn resolve(strategy: &Strategy, setting: &Setting) -> Result<Self, Invalid> {
        Self::combine(strategy, setting).map_err(|fault| fault.under("strategy"))
    }

    fn combine(strategy: &Strategy, setting: &Setting) -> Result<Self, Invalid> {
        let acquisition = acquisition(strategy, setting)?;
        let (adjustments, weights) = guidance(strategy, acquisition.value);
        let model = choose(
            strategy.model.given(),
            ModelKind::Bounded,
            "An exact model of a bounded number of points keeps the cost flat as the study grows.",
        );
        let inference = choose(
            strategy.inference.given(),
            Inference::Map,
            "Priors keep the hyperparameters sensible while results are few.",
        );
        let plan = Self {
            kernel: kernel(strategy, setting, model.value, inference.value, acquisition.value)?,
            initial_design: choose(
                strategy.initial_design.given(),
                InitialDesign::Sobol,
                "Sobol points cover the space evenly at any count.",
            ),
            initial_layout: initial_layout(strategy),
            initial_trials: initial_trials(strategy, setting),
            xi: xi(strategy.xi, acquisition.value)?,
            kappa: kappa(strategy.kappa, acquisition.value, setting)?,
            batch: batch(strategy.batch.given(), setting)?,
            acquisition,
            adjustments,
            weights,
            model,
            embedding_dimension: combinations::embedding_dimension(strategy, setting.space)?,
            warp: choose(
                strategy.warp.given(),
                Warp::Learned,
                "A learned warp keeps a long tail of bad results from drowning the good ones.",
            ),
            outliers: outliers(strategy),
            inference,
            noise: noise(strategy),
            optimizer: choose(
                strategy.optimizer.given(),
                Optimizer::Lbfgs,
                "Exact gradients find the acquisition's narrow peaks.",
            ),
            constants: Constants::LEARNED,
        };
        combinations::check(&plan, setting.space)?;
        Ok(plan)
    }
}

fn initial_layout(strategy: &Strategy) -> Choice<Vec<Layout>> {
    let given = strategy.initial_layout.given();
    if !is_auto(&strategy.initial_design) {
        return choose(given, Vec::new(), AS_NAMED);
    }
    choose(given, vec![Layout::Centre], "Bounds are often set around a first guess.")
}

fn guidance(
    strategy: &Strategy,
    acquisition: Acquisition,
) -> (Choice<Vec<Adjustment>>, Choice<Vec<Weight>>) {
    use {Adjustment::*, Weight::*};
    let (adjustments, weights) = (strategy.adjustments.given(), strategy.weights.given());
    let is_adjustable = acquisition.is_adjustable() && strategy.batch.given() != Some(Batch::Qei);
    if is_adjustable && is_auto(&strategy.acquisition) {
        let leaving = "A result that would add little to a noisy estimate counts for less. When the results are flat or a peak is settled, the search looks elsewhere.";
        let placing = "Near ties go to points like the best and to new categories, and none goes beside a pending one or among equal results.";
        return (
            choose(
                adjustments,
                vec![NoiseDiscount, ExplorationMargin, SpaceFilling, Restarts],
                leaving,
            ),
            choose(weights, vec![OptimumPrior, Spacing, Plateaus], placing),
        );
    }
    let adjustments = match is_adjustable {
        true => choose(
            adjustments,
            vec![NoiseDiscount],
            "A result that would add little to a noisy estimate counts for less.",
        ),
        false => choose(adjustments, Vec::new(), AS_NAMED),
    };
    (adjustments, choose(weights, Vec::new(), AS_NAMED))
}

fn kernel(
    strategy: &Strategy,
    setting: &Setting,
    model: ModelKind,
    inference: Inference,
    acquisition: Acquisition,
) -> Result<Choice<KernelPlan>, Invalid> {
    use KernelFamily::*;
    let given =
        KernelPlan::read(&strategy.kernel, setting.space).map_err(|fault| fault.under("kernel"))?;
    // The usual kernel's terms compete for the same variance, which makes a chain three times as slow.
    if model.lays_out_its_kernel() || inference == Inference::Mcmc {
        let reason =
            "Matérn-5/2 suits most functions, and this method is too dear to fit several kernels.";
        return Ok(choose(given, KernelPlan::Named(KernelName::Matern52), reason));
    }
    if model.summarizes() || acquisition == Acquisition::Thompson {
        let reason = "The best of several smooth kernels: a few hundred features or points cannot stand for a rough one.";
        return Ok(choose(given, KernelPlan::competing(&[Matern52, Rbf, ShearedMatern52]), reason));
    }
    let reason = "Several kernels are fitted, and the one that explains the results best is used.";
    Ok(choose(given, KernelPlan::competing(&[Matern32, Matern52, ShearedMatern52]), reason))
}

fn outliers(strategy: &Strategy) -> Choice<Outliers> {
    if is_auto(&strategy.model) && is_auto(&strategy.inference) && is_auto(&strategy.noise) {
        let reason =
            "One experiment that went wrong unnoticed would pass for noise in all the others.";
        return choose(strategy.outliers.given(), Outliers::SetAside, reason);
    }
    choose(strategy.outliers.given(), Outliers::Keep, AS_NAMED)
}

fn noise(strategy: &Strategy) -> Choice<Noise> {
    let value = strategy.noise.given().unwrap_or(Noise::Learned);
    let reason = match value {
        Noise::Learned => {
            "The noise is learned from the results, on top of any `stderr` that they state."
        }
        Noise::None => "The strategy declares the results exact, so the model passes through each.",
    };
    Choice { value, reason }
}

fn initial_trials(strategy: &Strategy, setting: &Setting) -> Choice<usize> {
    if let InitialTrials::Count(count) = strategy.initial_trials {
        return Choice { value: count as usize, reason: AS_GIVEN };
    }
    let wanted = (setting.space.len() / 2 + 1).clamp(5, 10);
    let affordable = setting.budget.map_or(wanted, |budget| (budget / 3).clamp(2, 1000) as usize);
    Choice {
        value: wanted.min(affordable),
        reason: "About half the number of parameters, between 5 and 10 and within a third of the budget: the model chooses better than a design as soon as it can be fitted.",
    }
}

fn acquisition(strategy: &Strategy, setting: &Setting) -> Result<Choice<Acquisition>, Invalid> {
    let (value, reason) = match setting.objectives {
        1 if !is_auto(&strategy.kappa) => {
            (Acquisition::Ucb, "`kappa` is given, and belongs to `ucb`.")
        }
        1 => (
            Acquisition::Ei,
            "Expected improvement weighs the size of a gain by its chance, and needs no tuning.",
        ),
        2..=MOST_EHVI_OBJECTIVES => (
            Acquisition::Ehvi,
            "Expected hypervolume improvement widens and fills the Pareto front.",
        ),
        _ => (
            Acquisition::Parego,
            "Random weightings of the objectives stay fast where hypervolumes would not.",
        ),
    };
    let choice = choose(strategy.acquisition.given(), value, reason);
    let fault = match (choice.value, setting.objectives) {
        (Acquisition::Ehvi | Acquisition::Parego, 1) => {
            "this needs several objectives; with one, use `ei`"
        }
        (Acquisition::Ehvi, count) if count > MOST_EHVI_OBJECTIVES => {
            "`ehvi` takes at most 4 objectives; use `parego`"
        }
        (Acquisition::Ei | Acquisition::Pi | Acquisition::Ucb | Acquisition::Kg, 2..) => {
            "this ranks points by one objective; with several, use `ehvi` or `parego`"
        }
        _ => return Ok(choice),
    };
    Err(Invalid::new("acquisition", fault))
}

fn xi(given: Xi, acquisition: Acquisition) -> Result<f64, Invalid> {
    match given {
        // With no margin, `pi` creeps along in the smallest steps that are sure to gain.
        Xi::Auto(_) => Ok(if acquisition == Acquisition::Pi { 0.05 } else { 0.0 }),
        Xi::Margin(_) if !acquisition.has_margin() => Err(Invalid::new(
            "xi",
            "only `ei`, `pi` and `parego` have a margin; remove it or choose one of them",
        )),
        Xi::Margin(margin) if (0.0..=100.0).contains(&margin) => Ok(margin),
        Xi::Margin(_) => Err(Invalid::new("xi", "must be from 0 to 100 standard deviations")),
    }
}

fn kappa(given: Kappa, acquisition: Acquisition, setting: &Setting) -> Result<(f64, f64), Invalid> {
    let (from, to) = match given {
        Kappa::Auto(_) => return Ok((2.0, 2.0)),
        Kappa::Constant(kappa) => (kappa, kappa),
        Kappa::Schedule { from, to } => (from, to),
    };
    let fault = if acquisition != Acquisition::Ucb {
        "only `ucb` has this weight; remove it or choose `ucb`"
    } else if ![from, to].iter().all(|kappa| (0.0..=100.0).contains(kappa)) {
        "must be from 0 to 100"
    } else if matches!(given, Kappa::Schedule { .. }) && setting.budget.is_none() {
        "a schedule runs over the budget, so the study needs a `budget`"
    } else {
        return Ok((from, to));
    };
    Err(Invalid::new("kappa", fault))
}

fn batch(given: Option<Batch>, setting: &Setting) -> Result<Choice<Batch>, Invalid> {
    if given == Some(Batch::LocalPenalization) && setting.objectives > 1 {
        return Err(Invalid::new(
            "batch",
            "`local_penalization` needs a single objective; use `kriging_believer`",
        ));
    }
    Ok(choose(
        given,
        Batch::KrigingBeliever,
        "Each point assumes that pending ones turn out as predicted, so it goes where more is to be learned.",
    ))
}

pub(crate) fn unknown_parameter(path: &str, name: &str, space: &Space) -> Invalid {
    let hint = did_you_mean(name, space.names())
        .map_or(String::new(), |near| format!("; did you mean `{near}`?"));
    Invalid::new(path, format!("`{name}` is not a parameter of this study{hint}"))
}
