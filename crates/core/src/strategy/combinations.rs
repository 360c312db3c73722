//! Which options cannot go together, or do not suit a study, and why.

use super::resolve::AS_GIVEN;
use super::spec::EmbeddingDimension;
use super::{
    Acquisition, Batch, Choice, Inference, KernelPlan, ModelKind, Optimizer, Outliers, Plan,
    Strategy,
};
use crate::Invalid;
use crate::space::Space;

const LARGEST_EMBEDDING: usize = 20;
/// An additive model keeps a kernel matrix for each parameter while it is fitted.
const MOST_ADDITIVE_PARAMETERS: usize = 256;

pub fn embedding_dimension(
    strategy: &Strategy,
    space: &Space,
) -> Result<Option<Choice<usize>>, Invalid> {
    let most = LARGEST_EMBEDDING.min(space.len().saturating_sub(1));
    let usual = match (strategy.model.given(), strategy.embedding_dimension) {
        (Some(ModelKind::Rembo), _) => 6,
        (Some(ModelKind::Alebo), _) => 8,
        (_, EmbeddingDimension::Auto(_)) => return Ok(None),
        _ => {
            let fault = "only the models `rembo` and `alebo` have an embedding; remove it or choose one of them";
            return Err(Invalid::new("embedding_dimension", fault));
        }
    };
    if space.len() < 4 {
        let fault =
            "an embedding is for many parameters, and needs at least 4; leave `model` to `auto`";
        return Err(Invalid::new("model", fault));
    }
    match strategy.embedding_dimension {
        EmbeddingDimension::Auto(_) => Ok(Some(Choice {
            value: usual.min(space.len() / 2),
            reason: "Room for up to about half as many directions that matter.",
        })),
        EmbeddingDimension::Count(count) if (1..=most).contains(&(count as usize)) => {
            Ok(Some(Choice { value: count as usize, reason: AS_GIVEN }))
        }
        EmbeddingDimension::Count(_) => Err(Invalid::new(
            "embedding_dimension",
            format!(
                "must be from 1 to {most}: fewer than the parameters, and at most {LARGEST_EMBEDDING}"
            ),
        )),
    }
}

pub fn check(plan: &Plan, space: &Space) -> Result<(), Invalid> {
    let (acquisition, batch) = (plan.acquisition.value, plan.batch.value);
    let (model, inference) = (plan.model.value, plan.inference.value);
    let numeric = (0..space.len()).filter(|&parameter| space.is_numeric(parameter)).count();
    let faults = [
        (
            batch == Batch::Qei && acquisition != Acquisition::Ei,
            "batch",
            "`qei` is expected improvement for a whole batch, so it needs one objective and the acquisition `ei`; use `kriging_believer`",
        ),
        (
            batch == Batch::ConstantLiar && acquisition == Acquisition::Variance,
            "batch",
            "`constant_liar` changes only the predicted mean, which `variance` does not look at; use `kriging_believer`",
        ),
        (
            model.lays_out_its_kernel() && !matches!(plan.kernel.value, KernelPlan::Named(_)),
            "kernel",
            "this `model` lays out its own kernel and takes only its shape; give `rbf`, `matern32` or `matern52`",
        ),
        (
            !plan.adjustments.value.is_empty()
                && (!acquisition.is_adjustable() || batch == Batch::Qei),
            "adjustments",
            "these change the expected improvement of one point, so they need `ei`, `ehvi` or `parego`, and not `qei`",
        ),
        (
            inference == Inference::Mcmc && matches!(plan.kernel.value, KernelPlan::BestOf { .. }),
            "kernel",
            "a chain samples one kernel and cannot choose among several; name one, or use `map`",
        ),
        (
            plan.outliers.value == Outliers::SetAside
                && (!matches!(model, ModelKind::Bounded | ModelKind::Exact)
                    || inference == Inference::Mcmc),
            "outliers",
            "each suspect costs another fit, which only a `bounded` or `exact` model without `mcmc` can afford; use `keep`",
        ),
        (
            plan.embedding_dimension.is_some() && numeric < space.len(),
            "model",
            "a linear embedding cannot hold categorical parameters; use `additive`, or `inference: mcmc`",
        ),
        (
            plan.embedding_dimension.is_some()
                && space.columns().iter().any(|column| column.periodic),
            "model",
            "a linear embedding cannot hold periodic parameters; use `additive`, or `inference: mcmc`",
        ),
        (
            model == ModelKind::DeepKernel && numeric == 0,
            "model",
            "the network of `deep_kernel` needs a numeric parameter; leave `model` to `auto`",
        ),
        (
            model == ModelKind::Additive && space.len() > MOST_ADDITIVE_PARAMETERS,
            "model",
            "`additive` takes at most 256 parameters; leave `model` to `auto`",
        ),
        (
            model == ModelKind::DeepKernel && inference == Inference::Mle,
            "inference",
            "without its prior, the network of `deep_kernel` would memorise the results; use `map`",
        ),
        (
            model == ModelKind::DeepKernel && inference == Inference::Mcmc,
            "inference",
            "the network of `deep_kernel` has too many weights for a chain to explore; use `map`",
        ),
        (
            plan.model.value.summarizes() && inference == Inference::Mcmc,
            "inference",
            "this `model` learns hyperparameters from a sample of the results, whose posterior is not that of the study; use `map`",
        ),
        (
            model == ModelKind::RandomFeatures && plan.is_deterministic(),
            "noise",
            "`random_features` cannot pass through every result, and counts what it misses as noise; remove this or use `sparse`",
        ),
        (
            plan.optimizer.value == Optimizer::Cmaes && numeric == 0,
            "optimizer",
            "`cmaes` moves numbers, and every parameter is categorical; leave it to `auto`",
        ),
    ];
    match faults.into_iter().find(|(applies, ..)| *applies) {
        Some((_, path, message)) => Err(Invalid::new(path, message)),
        None => Ok(()),
    }
}
