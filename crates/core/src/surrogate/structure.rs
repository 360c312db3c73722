//! The models that a study asks for by name, in place of the families that `auto` chooses among.

use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use super::family::{self, Builder, Family};
use crate::embedding::{Embedding, Projection};
use crate::gp::{Axis, Hyper, Kernel, Model, Network, Prior, Radial, Shape};
use crate::plan::Plan;
use crate::strategy::{Inference, KernelName, KernelSpec, ModelKind};
use crate::{Problem, Rng};

/// From this many parameters on, MCMC and the deep kernel expect that few of them matter.
const SPARSE_FROM: usize = 20;

/// The models that a plan allows. An additive one has each parameter in a group of its own.
pub fn families(problem: &Problem, trials: usize) -> Vec<Family> {
    let (space, plan) = (problem.space(), problem.plan());
    let model = match (plan.model.value, Embedding::of(problem)) {
        (_, Some(embedding)) => embedded(problem, embedding),
        (ModelKind::DeepKernel, _) => deep(problem),
        (ModelKind::Additive, _) => additive(problem, &Vec::from_iter(0..space.len())),
        _ if plan.inference.value == Inference::Mcmc => sampled(problem, trials),
        _ => return family::families(problem, trials),
    };
    vec![Family { model, handicap: 0.0 }]
}

/// Unless a kernel is given, a single one: the parts that `auto` adds to it compete for the same
/// variance, which makes a chain three times as slow and the search no better.
fn sampled(problem: &Problem, trials: usize) -> Model {
    let (space, plan) = (problem.space(), problem.plan());
    let mut model = if plan.kernel.value == KernelSpec::default() {
        let mut builder = Builder::new(space, plan);
        let kernel = builder.radial(Shape::Matern52, |_| true, true);
        builder.finish(kernel, None)
    } else {
        family::families(problem, trials).swap_remove(0).model
    };
    if space.len() >= SPARSE_FROM {
        expect_sparsity(&mut model);
    }
    model
}

fn shape(plan: &Plan) -> Shape {
    match plan.kernel.value {
        KernelSpec::Name(KernelName::Rbf) => Shape::Rbf,
        KernelSpec::Name(KernelName::Matern32) => Shape::Matern32,
        _ => Shape::Matern52,
    }
}

/// SAAS (Eriksson and Jankowiak, 2021): each 1/ℓ² is half-Cauchy with a scale that they share, which
/// is half-Cauchy and small. So a parameter is idle until the results insist otherwise.
fn expect_sparsity(model: &mut Model) {
    const SCALE: f64 = 0.1;
    for index in 0..model.hypers.len() {
        if let Prior::Near { centre, offset, .. } = model.hypers[index].prior {
            model.hypers[index].prior = Prior::HalfCauchy { centre: Some(centre), offset };
            model.hypers[centre].prior = Prior::HalfCauchy { centre: None, offset: SCALE.ln() };
        }
    }
}

/// Adds a ln(1/ℓ²) for each coordinate, all near one that is near that of `length`.
fn axes(builder: &mut Builder, length: f64, categorical: impl Iterator<Item = bool>) -> Vec<Axis> {
    let start = -2.0 * length.ln();
    let centre = builder.add(Hyper::normal(start, 1.5, -14.0, 12.0));
    let prior = Prior::Near { centre, offset: 0.0, spread: 1.0 };
    let axis = |(coordinate, categorical)| {
        let weight = builder.add(Hyper { start, lower: -14.0, upper: 12.0, prior });
        Axis { coordinate, categorical, weight }
    };
    categorical.enumerate().map(axis).collect()
}

/// A sum of one kernel for each group, given by parameter. θ is laid out alike for any grouping.
pub fn additive(problem: &Problem, groups: &[usize]) -> Model {
    let (space, plan) = (problem.space(), problem.plan());
    let (mut builder, columns) = (Builder::new(space, plan), space.columns());
    let variance = builder.add(Hyper::normal(0.5 - (space.len() as f64).ln(), 2.0, -16.0, 14.0));
    let mut terms = vec![Vec::new(); space.len()];
    for axis in axes(&mut builder, 0.5, columns.iter().map(|column| column.categorical)) {
        terms[groups[columns[axis.coordinate].parameter]].push(axis);
    }
    terms.retain(|axes| !axes.is_empty());
    let term = |axes| Kernel::Radial(Radial { shape: shape(plan), axes, variance });
    builder.finish(Kernel::Sum(terms.into_iter().map(term).collect()), None)
}

/// The metric's entries come last in θ.
fn embedded(problem: &Problem, embedding: Embedding) -> Model {
    let (plan, dimension) = (problem.plan(), embedding.dimension);
    let mut builder = Builder::new(problem.space(), plan);
    let variance = builder.add(Hyper::normal(0.0, 2.0, -12.0, 14.0));
    let (axes, metric) = if plan.model.value == ModelKind::Rembo {
        let length = 0.3 * (dimension as f64).sqrt();
        (axes(&mut builder, length, (0..dimension).map(|_| false)), 0..0)
    } else {
        // Entries near zero favour a metric of low rank, as that of a function of few directions is.
        let weight = builder.add(Hyper::normal(0.0, 1.0, -14.0, 12.0));
        for entry in 0..dimension * dimension {
            let start = f64::from(entry / dimension == entry % dimension);
            builder.add(Hyper { start, ..Hyper::normal(0.0, 0.5, -20.0, 20.0) });
        }
        let axis = |coordinate| Axis { coordinate, categorical: false, weight };
        ((0..dimension).map(axis).collect(), weight + 1..weight + 1 + dimension * dimension)
    };
    let kernel = Kernel::Radial(Radial { shape: shape(plan), axes, variance });
    builder.finish(kernel, Some(Box::new(Projection { embedding, metric })))
}

fn deep(problem: &Problem) -> Model {
    let (space, plan) = (problem.space(), problem.plan());
    let (mut builder, columns) = (Builder::new(space, plan), space.columns());
    let variance = builder.add(Hyper::normal(0.0, 2.0, -12.0, 14.0));
    let length = 0.3 * (space.len() as f64).sqrt();
    let mut axes = axes(&mut builder, length, columns.iter().map(|column| column.categorical));
    let numeric = axes.iter().filter(|axis| !axis.categorical);
    let inputs: Vec<(usize, usize)> = numeric.map(|axis| (axis.coordinate, axis.weight)).collect();
    // The more inputs, the more easily the network fits by chance, so the more it is held back.
    let restraint = inputs.len().clamp(4, 16) as f64;
    let weight = builder.add(Hyper::normal(-restraint.ln(), 1.5, -14.0, 12.0));
    let outputs = (columns.len()..).take(Network::OUTPUTS);
    axes.extend(outputs.map(|coordinate| Axis { coordinate, categorical: false, weight }));
    let gain = builder.add(Hyper::normal(0.0, 1.0, -6.0, 8.0));
    // Each weight's prior is centred on a random value: at zero the network would have no gradient.
    let mut rng = Rng::seed_from_u64(problem.seed);
    for layer in 0..Network::OUTPUTS + 1 + inputs.len() {
        let (spread, sd) =
            if layer < Network::OUTPUTS { (0.2, 0.3) } else { (0.7, restraint.sqrt().recip()) };
        for _ in 0..Network::HIDDEN {
            let mean = spread * rng.sample::<f64, _>(StandardNormal);
            builder.add(Hyper::normal(mean, sd, -20.0, 20.0));
        }
    }
    let network = Network { width: columns.len(), inputs, gain, first: gain + 1 };
    let kernel = Kernel::Radial(Radial { shape: shape(plan), axes, variance });
    let mut model = builder.finish(kernel, Some(Box::new(network)));
    if space.len() >= SPARSE_FROM {
        expect_sparsity(&mut model);
    }
    model
}
