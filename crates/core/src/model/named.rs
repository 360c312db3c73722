//! The models that a study asks for by name, in place of the families that `auto` chooses among.

use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use super::builder::{Builder, LENGTHS, log_weight};
use super::default_gp::{self, Family};
use super::embedding::{Embedding, Projection};
use crate::gp::{Axis, GpPrior, Hyperparameter, Hyperprior, Kernel, Network, Shape, Stationary};
use crate::strategy::{Inference, KernelPlan, ModelKind, Plan};
use crate::{Problem, Rng};

/// From this many parameters on, MCMC and the deep kernel expect that few of them matter.
const SPARSE_FROM: usize = 20;

/// The models that a plan allows. An additive one has each parameter in a group of its own.
pub fn families(problem: &Problem, trials: usize) -> Vec<Family> {
    let (space, plan) = (problem.space(), problem.plan());
    let model = match plan.model.value {
        ModelKind::Rembo | ModelKind::Alebo => embedded(problem),
        ModelKind::DeepKernel => deep(problem),
        ModelKind::Additive => additive(problem, &Vec::from_iter(0..space.len())),
        ModelKind::Bounded | ModelKind::Exact | ModelKind::Sparse | ModelKind::RandomFeatures => {
            let mut families = default_gp::families(problem, trials);
            if plan.inference.value == Inference::Mcmc && space.len() >= SPARSE_FROM {
                families.iter_mut().for_each(|family| expect_sparsity(&mut family.model));
            }
            return families;
        }
    };
    vec![model.into()]
}

fn shape(plan: &Plan) -> Shape {
    let KernelPlan::Named(name) = plan.kernel.value else {
        unreachable!("a model that lays out its own kernel is given only a name")
    };
    name.into()
}

/// SAAS (Eriksson and Jankowiak, 2021): each 1/ℓ² is half-Cauchy with a scale that they share, which
/// is half-Cauchy and small. So a parameter is idle until the results insist otherwise.
fn expect_sparsity(model: &mut GpPrior) {
    const SCALE: f64 = 0.1;
    for index in 0..model.hypers.len() {
        if let Hyperprior::Near { centre, offset, .. } = model.hypers[index].prior {
            model.hypers[index].prior = Hyperprior::HalfCauchy { centre: Some(centre), offset };
            model.hypers[centre].prior =
                Hyperprior::HalfCauchy { centre: None, offset: SCALE.ln() };
        }
    }
}

/// Adds a ln(1/ℓ²) for each coordinate, all near one that is near that of `length`.
fn axes(builder: &mut Builder, length: f64, categorical: impl Iterator<Item = bool>) -> Vec<Axis> {
    let (start, (lower, upper)) = (log_weight(length), LENGTHS);
    let centre = builder.add(Hyperparameter::normal(start, 1.5).within(lower, upper));
    let prior = Hyperprior::Near { centre, offset: 0.0, spread: 1.0 };
    let axis = |(coordinate, categorical)| {
        let weight = builder.add(Hyperparameter { start, lower, upper, prior });
        Axis { coordinate, categorical, weight }
    };
    categorical.enumerate().map(axis).collect()
}

/// A sum of one kernel for each group, given by parameter. θ is laid out alike for any grouping.
pub fn additive(problem: &Problem, groups: &[usize]) -> GpPrior {
    let (space, plan) = (problem.space(), problem.plan());
    let (mut builder, columns) = (Builder::new(space, plan), space.columns());
    let variance = builder
        .add(Hyperparameter::normal(0.5 - (space.len() as f64).ln(), 2.0).within(-16.0, 14.0));
    let mut terms = vec![Vec::new(); space.len()];
    for axis in axes(&mut builder, 0.5, columns.iter().map(|column| column.categorical)) {
        terms[groups[columns[axis.coordinate].parameter]].push(axis);
    }
    terms.retain(|axes| !axes.is_empty());
    let term = |axes| Kernel::Stationary(Stationary { shape: shape(plan), axes, variance });
    builder.finish(Kernel::Sum(terms.into_iter().map(term).collect()), None)
}

/// The metric's entries come last in θ.
fn embedded(problem: &Problem) -> GpPrior {
    let embedding = Embedding::of(problem).expect("these models have one");
    let (plan, dimension) = (problem.plan(), embedding.dimension);
    let mut builder = Builder::new(problem.space(), plan);
    let variance = builder.add(Hyperparameter::normal(0.0, 2.0).within(-12.0, 14.0));
    let (axes, metric) = if plan.model.value == ModelKind::Rembo {
        let length = 0.3 * (dimension as f64).sqrt();
        (axes(&mut builder, length, (0..dimension).map(|_| false)), 0..0)
    } else {
        // Entries near zero favour a metric of low rank, as that of a function of few directions is.
        let weight = builder.add(Hyperparameter::normal(0.0, 1.0).within(-14.0, 12.0));
        for entry in 0..dimension * dimension {
            let start = f64::from(entry / dimension == entry % dimension);
            builder.add(Hyperparameter {
                start,
                ..Hyperparameter::normal(0.0, 0.5).within(-20.0, 20.0)
            });
        }
        let axis = |coordinate| Axis { coordinate, categorical: false, weight };
        ((0..dimension).map(axis).collect(), weight + 1..weight + 1 + dimension * dimension)
    };
    let kernel = Kernel::Stationary(Stationary { shape: shape(plan), axes, variance });
    builder.finish(kernel, Some(Box::new(Projection { embedding, metric })))
}

fn deep(problem: &Problem) -> GpPrior {
    let (space, plan) = (problem.space(), problem.plan());
    let (mut builder, columns) = (Builder::new(space, plan), space.columns());
    let variance = builder.add(Hyperparameter::normal(0.0, 2.0).within(-12.0, 14.0));
    let length = 0.3 * (space.len() as f64).sqrt();
    let mut axes = axes(&mut builder, length, columns.iter().map(|column| column.categorical));
    let numeric = axes.iter().filter(|axis| !axis.categorical);
    let inputs: Vec<(usize, usize)> = numeric.map(|axis| (axis.coordinate, axis.weight)).collect();
    // The more inputs, the more easily the network fits by chance, so the more it is held back.
    let restraint = inputs.len().clamp(4, 16) as f64;
    let weight = builder.add(Hyperparameter::normal(-restraint.ln(), 1.5).within(-14.0, 12.0));
    let outputs = (columns.len()..).take(Network::OUTPUTS);
    axes.extend(outputs.map(|coordinate| Axis { coordinate, categorical: false, weight }));
    let gain = builder.add(Hyperparameter::normal(0.0, 1.0).within(-6.0, 8.0));
    // Each weight's prior is centred on a random value: at zero the network would have no gradient.
    let mut rng = Rng::seed_from_u64(problem.seed);
    for layer in 0..Network::OUTPUTS + 1 + inputs.len() {
        let (spread, sd) =
            if layer < Network::OUTPUTS { (0.2, 0.3) } else { (0.7, restraint.sqrt().recip()) };
        for _ in 0..Network::HIDDEN {
            let mean = spread * rng.sample::<f64, _>(StandardNormal);
            builder.add(Hyperparameter::normal(mean, sd).within(-20.0, 20.0));
        }
    }
    let network = Network { width: columns.len(), inputs, gain, first: gain + 1 };
    let kernel = Kernel::Stationary(Stationary { shape: shape(plan), axes, variance });
    let mut model = builder.finish(kernel, Some(Box::new(network)));
    if space.len() >= SPARSE_FROM {
        expect_sparsity(&mut model);
    }
    model
}
