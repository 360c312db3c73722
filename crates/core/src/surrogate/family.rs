//! Builds models: the families that `auto` chooses among, and kernels that users spell out.

use crate::Problem;
use crate::gp::{Axis, Hyper, InputMap, Kernel, Model, Prior, Radial, Shape, Shear, Trend};
use crate::plan::Plan;
use crate::space::Space;
use crate::strategy::{KernelName, KernelSpec};

/// The log of the least noise variance: differences of 0.001 % of the results' spread still count.
const LEAST_NOISE: f64 = -23.0;
/// A shear has a hyperparameter for each pair of columns, and a main effect costs a kernel pass.
const MOST_SHEARED: usize = 10;
const MOST_MAIN_EFFECTS: usize = 8;

/// A model to try, and the log evidence that its extra freedom must earn.
pub struct Family {
    pub model: Model,
    pub handicap: f64,
}

/// The models that a plan allows, the plainest first. Later ones only add to its hyperparameters.
pub fn families(problem: &Problem, trials: usize) -> Vec<Family> {
    let (space, plan) = (problem.space(), problem.plan());
    if plan.kernel.value != KernelSpec::default() {
        let mut builder = Builder::new(space, plan);
        let kernel = builder.spelled_out(&plan.kernel.value);
        return vec![Family { model: builder.finish(kernel, None), handicap: 0.0 }];
    }
    let numeric: Vec<usize> =
        (0..space.columns().len()).filter(|&k| !space.columns()[k].categorical).collect();
    let categorical = space.columns().len() - numeric.len();
    // Ripples only slow studies of several metrics down. A few hundred inducing points or features
    // cannot hold them, and among a selection of the best results they would pass luck off as detail.
    let sees_all = !plan.summarizes() && trials <= plan.capacity;
    let has_ripples = !numeric.is_empty() && problem.metrics().len() == 1 && sees_all;
    let family = |shape: Shape, sheared: bool| {
        let mut builder = Builder::new(space, plan);
        let mut parts = vec![builder.radial(shape, |_| true, true)];
        if !numeric.is_empty() {
            parts.push(builder.trend(&numeric));
        }
        if has_ripples {
            parts.push(builder.ripples(numeric.len()));
        }
        if (1..=MOST_MAIN_EFFECTS).contains(&categorical) {
            parts.extend(builder.main_effects());
        }
        let map = sheared.then(|| builder.shear(&numeric));
        let pairs = (numeric.len() * numeric.len().saturating_sub(1) / 2) as f64;
        let handicap = if sheared { 1.0 + 0.5 * pairs } else { 0.0 };
        Family { model: builder.finish(Kernel::Sum(parts), map), handicap }
    };
    let mut families = vec![family(Shape::Matern52, false), family(Shape::Rbf, false)];
    if (2..=MOST_SHEARED).contains(&numeric.len()) {
        families.push(family(Shape::Matern52, true));
    }
    families
}

/// Lays out θ while a kernel is put together.
pub struct Builder<'a> {
    space: &'a Space,
    hypers: Vec<Hyper>,
}

impl<'a> Builder<'a> {
    pub fn new(space: &'a Space, plan: &Plan) -> Self {
        let noise = match plan.deterministic {
            true => Hyper::fixed(LEAST_NOISE),
            false => Hyper::normal(-4.5, 3.0, LEAST_NOISE, 0.5),
        };
        Self { space, hypers: vec![noise, Hyper::normal(0.0, 1.4, -25.0, 25.0)] }
    }

    pub fn add(&mut self, hyper: Hyper) -> usize {
        self.hypers.push(hyper);
        self.hypers.len() - 1
    }

    pub fn finish(self, kernel: Kernel, map: Option<Box<dyn InputMap>>) -> Model {
        Model { kernel, map, hypers: self.hypers }
    }

    /// A radial kernel on the parameters that `includes` picks by index.
    pub fn radial(&mut self, shape: Shape, includes: impl Fn(usize) -> bool, ard: bool) -> Kernel {
        let columns = self.space.columns();
        let variance = self.add(Hyper::normal(0.0, 1.5, -12.0, 14.0));
        // Distances grow with the root of the dimension, and so does the expected length scale.
        let dimension =
            (0..self.space.len()).filter(|&parameter| includes(parameter)).count() as f64;
        let typical = -2.0 * (0.35 * dimension.sqrt()).ln();
        let centre = self.add(Hyper::normal(typical, 1.4, -14.0, 12.0));
        let mut axes = Vec::new();
        for group in columns.chunk_by(|a, b| a.parameter == b.parameter) {
            for column in group {
                let coordinate = columns.element_offset(column).unwrap_or_default();
                if !includes(column.parameter) {
                    continue;
                }
                // A parameter's columns share its weight, and a mismatch counts as half of a range.
                let offset =
                    -(group.len() as f64).ln() - if column.categorical { 1.4 } else { 0.0 };
                let prior = Prior::Near { centre, offset, spread: 1.5 };
                let weight = if ard {
                    self.add(Hyper { start: typical + offset, lower: -14.0, upper: 12.0, prior })
                } else {
                    centre
                };
                axes.push(Axis { coordinate, categorical: column.categorical, weight });
            }
        }
        Kernel::Radial(Radial { shape, axes, variance })
    }

    fn trend(&mut self, coordinates: &[usize]) -> Kernel {
        let means = [-3.0, -3.0, -4.0, -4.0];
        let variances = means.map(|mean| self.add(Hyper::normal(mean, 2.5, mean - 12.0, 6.0)));
        Kernel::Trend(Trend { coordinates: coordinates.to_vec(), variances })
    }

    /// A weak, rough kernel with one short length scale. It takes up fine detail, which would
    /// otherwise pass for noise or shorten the main kernel's length scales.
    fn ripples(&mut self, dimension: usize) -> Kernel {
        let variance = self.add(Hyper::normal(-3.0, 2.5, -20.0, 12.0));
        let weight = self.add(Hyper::normal(5.0 - (dimension as f64).ln(), 2.0, -14.0, 14.0));
        let axes = self.space.columns().iter().enumerate().map(|(coordinate, column)| Axis {
            coordinate,
            categorical: column.categorical,
            weight,
        });
        Kernel::Radial(Radial { shape: Shape::Matern32, variance, axes: axes.collect() })
    }

    /// For each categorical parameter, an effect of its value whatever the others are.
    fn main_effects(&mut self) -> Vec<Kernel> {
        let columns = self.space.columns();
        let weight = self.add(Hyper::fixed(4.0));
        let effect = |coordinate: usize| {
            let variance = self.add(Hyper::normal(-2.0, 1.5, -14.0, 5.0));
            Kernel::Radial(Radial {
                shape: Shape::Rbf,
                variance,
                axes: vec![Axis { coordinate, categorical: true, weight }],
            })
        };
        (0..columns.len()).filter(|&k| columns[k].categorical).map(effect).collect()
    }

    fn shear(&mut self, coordinates: &[usize]) -> Box<dyn InputMap> {
        let (first, d) = (self.hypers.len(), coordinates.len());
        self.hypers
            .resize(first + d * (d - 1), Hyper::normal(0.0, 0.7 / (d as f64).sqrt(), -5.0, 5.0));
        Box::new(Shear {
            width: self.space.columns().len(),
            coordinates: coordinates.to_vec(),
            first,
        })
    }

    fn spelled_out(&mut self, spec: &KernelSpec) -> Kernel {
        let shape = |name: Option<KernelName>| match name {
            Some(KernelName::Rbf) => Shape::Rbf,
            Some(KernelName::Matern32) => Shape::Matern32,
            _ => Shape::Matern52,
        };
        let parts = match spec {
            KernelSpec::Name(name) => return self.radial(shape(Some(*name)), |_| true, true),
            KernelSpec::Parts(parts) => parts,
        };
        match (&parts.sum, &parts.product) {
            (Some(terms), _) => {
                Kernel::Sum(terms.iter().map(|term| self.spelled_out(term)).collect())
            }
            (_, Some(factors)) => {
                Kernel::Product(factors.iter().map(|factor| self.spelled_out(factor)).collect())
            }
            _ => {
                let is_named = |name: &str| {
                    parts
                        .parameters
                        .as_ref()
                        .is_none_or(|names| names.iter().any(|named| named == name))
                };
                let included: Vec<bool> = self.space.names().map(is_named).collect();
                self.radial(
                    shape(parts.name),
                    |parameter| included[parameter],
                    parts.ard.unwrap_or(true),
                )
            }
        }
    }
}
