//! Resolves a strategy and its `auto` fields into a plan, with reasons.
//! This is the only place that knows which options combine.

mod combinations;

use crate::space::{Design, Space};
use crate::strategy::{
    Acquisition, Batch, Inference, InitialDesign, InitialTrials, Kappa, KernelName, KernelParts,
    KernelSpec, ModelKind, Noise, Optimizer, Strategy, Xi, is_auto,
};
use crate::{Invalid, did_you_mean};

/// Beyond this many objectives, the boxes of exact hypervolume improvement are too many.
const MOST_EHVI_OBJECTIVES: usize = 4;
const MOST_KERNEL_LEAVES: usize = 64;
const AS_GIVEN: &str = "The strategy asks for it.";

/// A setting in force, and why.
#[derive(Debug, Clone)]
pub struct Choice<T> {
    pub value: T,
    pub reason: &'static str,
}

/// `given`, unless it is `auto`.
fn choose<T: Default + PartialEq>(given: T, value: T, reason: &'static str) -> Choice<T> {
    if is_auto(&given) {
        Choice { value, reason }
    } else {
        Choice { value: given, reason: AS_GIVEN }
    }
}

/// No value here is `auto`, except a kernel that the evidence chooses.
#[derive(Debug, Clone)]
pub struct Plan {
    pub initial_design: Choice<Design>,
    pub starts_at_centre: bool,
    pub initial_trials: Choice<usize>,
    pub acquisition: Choice<Acquisition>,
    /// Whether the search adds its own habits to the acquisition: a prior on where the optimum
    /// lies, and leaving settled peaks. An acquisition that is asked for by name is used as it is.
    pub is_guided: bool,
    pub xi: f64,
    /// At the start and at the end of the budget.
    pub kappa: (f64, f64),
    pub batch: Choice<Batch>,
    pub kernel: Choice<KernelSpec>,
    pub model: Choice<ModelKind>,
    pub embedding_dimension: Option<Choice<usize>>,
    /// The most results that the model is conditioned on, unless it [`summarizes`](Self::summarizes).
    pub capacity: usize,
    pub inference: Choice<Inference>,
    pub deterministic: bool,
    /// Whether a result that the others contradict may be left out of the model.
    pub allows_strays: bool,
    pub optimizer: Choice<Optimizer>,
}

/// What a plan depends on, apart from the strategy.
pub(crate) struct Setting<'a> {
    pub space: &'a Space,
    pub objectives: usize,
    pub budget: Option<u64>,
}

impl Plan {
    /// The most results that an explicit `exact` model takes.
    pub const EXACT_LIMIT: usize = 5000;

    pub(crate) fn resolve(strategy: &Strategy, setting: &Setting) -> Result<Self, Invalid> {
        Self::combine(strategy, setting).map_err(|fault| fault.under("strategy"))
    }

    fn combine(strategy: &Strategy, setting: &Setting) -> Result<Self, Invalid> {
        let acquisition = acquisition(strategy, setting)?;
        let mut leaves = 0;
        check_kernel(&strategy.kernel, setting.space, true, &mut leaves)
            .map_err(|fault| fault.under("kernel"))?;
        let mut plan = Self {
            initial_design: match strategy.initial_design {
                InitialDesign::Auto => Choice {
                    value: Design::Sobol,
                    reason: "The centre, then Sobol points, cover the space evenly at any count.",
                },
                InitialDesign::Sobol => Choice { value: Design::Sobol, reason: AS_GIVEN },
                InitialDesign::LatinHypercube => {
                    Choice { value: Design::LatinHypercube, reason: AS_GIVEN }
                }
                InitialDesign::Random => Choice { value: Design::Random, reason: AS_GIVEN },
            },
            starts_at_centre: is_auto(&strategy.initial_design),
            initial_trials: initial_trials(strategy, setting),
            is_guided: is_auto(&strategy.acquisition)
                && acquisition.value != Acquisition::Ucb
                && strategy.batch != Batch::Qei,
            xi: xi(strategy.xi, acquisition.value)?,
            kappa: kappa(strategy.kappa, acquisition.value, setting)?,
            batch: batch(strategy.batch, setting)?,
            acquisition,
            kernel: choose(
                strategy.kernel.clone(),
                KernelSpec::default(),
                "Several kernels are fitted, and the one that explains the results best is used.",
            ),
            model: choose(
                strategy.model,
                ModelKind::Exact,
                "An exact model of the most telling results keeps the cost flat as the study grows.",
            ),
            embedding_dimension: combinations::embedding_dimension(strategy, setting.space)?,
            capacity: if strategy.model == ModelKind::Exact { Self::EXACT_LIMIT } else { 320 },
            inference: choose(
                strategy.inference,
                Inference::Map,
                "Priors keep the hyperparameters sensible while results are few.",
            ),
            deterministic: strategy.noise == Noise::None,
            allows_strays: is_auto(&strategy.model)
                && is_auto(&strategy.inference)
                && is_auto(&strategy.noise),
            optimizer: choose(
                strategy.optimizer,
                Optimizer::Lbfgs,
                "Exact gradients find the acquisition's narrow peaks.",
            ),
        };
        if is_auto(&strategy.kernel)
            && (plan.builds_its_kernel() || plan.inference.value == Inference::Mcmc)
        {
            plan.kernel.reason = "Matérn-5/2 suits most functions, and this method is too dear to fit several kernels.";
        }
        combinations::check(&plan, setting.space)?;
        Ok(plan)
    }

    /// Whether the model sums up all results, beyond those that the search looks at.
    pub fn summarizes(&self) -> bool {
        matches!(self.model.value, ModelKind::Sparse | ModelKind::RandomFeatures)
    }

    fn builds_its_kernel(&self) -> bool {
        use ModelKind::{Additive, Alebo, DeepKernel, Rembo};
        matches!(self.model.value, Additive | Rembo | Alebo | DeepKernel)
    }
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
    let choice = choose(strategy.acquisition, value, reason);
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
        Xi::Margin(_)
            if !matches!(acquisition, Acquisition::Ei | Acquisition::Pi | Acquisition::Parego) =>
        {
            Err(Invalid::new(
                "xi",
                "only `ei`, `pi` and `parego` have a margin; remove it or choose one of them",
            ))
        }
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

fn batch(given: Batch, setting: &Setting) -> Result<Choice<Batch>, Invalid> {
    if given == Batch::LocalPenalization && setting.objectives > 1 {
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

fn check_kernel(
    spec: &KernelSpec,
    space: &Space,
    whole: bool,
    leaves: &mut usize,
) -> Result<(), Invalid> {
    let (name, parameters) = match spec {
        KernelSpec::Name(KernelName::Auto) if whole => return Ok(()),
        KernelSpec::Name(name) => (*name, &None),
        KernelSpec::Parts(KernelParts {
            name: Some(name),
            parameters,
            sum: None,
            product: None,
            ..
        }) => (*name, parameters),
        KernelSpec::Parts(KernelParts {
            name: None,
            parameters: None,
            ard: None,
            sum,
            product,
        }) if sum.is_some() != product.is_some() => {
            let field = if sum.is_some() { "sum" } else { "product" };
            let parts: Vec<&KernelSpec> = sum.iter().chain(product).flatten().collect();
            if parts.is_empty() {
                return Err(Invalid::new(field, "needs at least one kernel"));
            }
            return parts.iter().enumerate().try_for_each(|(index, part)| {
                check_kernel(part, space, false, leaves)
                    .map_err(|fault| fault.under(&format!("{field}[{index}]")))
            });
        }
        KernelSpec::Parts(_) => {
            return Err(Invalid::new(
                "",
                "give one of `type`, `sum` and `product`; `parameters` and `ard` go with `type`",
            ));
        }
    };
    *leaves += 1;
    if *leaves > MOST_KERNEL_LEAVES {
        return Err(Invalid::new("", format!("a kernel has at most {MOST_KERNEL_LEAVES} parts")));
    }
    if name == KernelName::Auto {
        return Err(Invalid::new(
            "",
            "a part of a kernel cannot be `auto`; use `rbf`, `matern32` or `matern52`",
        ));
    }
    if parameters.as_ref().is_some_and(Vec::is_empty) {
        return Err(Invalid::new("parameters", "name at least one, or leave it out for all"));
    }
    match parameters.iter().flatten().find(|name| !space.names().any(|known| known == *name)) {
        Some(unknown) => Err(unknown_parameter("parameters", unknown, space)),
        None => Ok(()),
    }
}

pub(crate) fn unknown_parameter(path: &str, name: &str, space: &Space) -> Invalid {
    let hint = did_you_mean(name, space.names())
        .map_or(String::new(), |near| format!("; did you mean `{near}`?"));
    Invalid::new(path, format!("`{name}` is not a parameter of this study{hint}"))
}
