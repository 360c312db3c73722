//! The priors that a plan's `kernel` stands for: families that compete, or one that is spelt out.

use super::builder::Builder;
use crate::Problem;
use crate::gp::{
    Axis, GpPrior, Hyperparameter, InputTransform, Kernel, LinearInputTransform, Quadratic, Shape,
    Stationary,
};
use crate::strategy::{Constants, KernelFamily, KernelPlan, KernelTerm};

/// A shear has a hyperparameter for each pair of columns, and a main effect costs a kernel pass.
const MOST_SHEARED: usize = 10;
const MOST_MAIN_EFFECTS: usize = 8;
/// The prior on a term's log variance is wide: on a true bowl, the quadratic explains everything.
const TERM_SD: f64 = 2.5;
/// ln(1/ℓ²) of ripples in one dimension: a twelfth of the range.
const RIPPLE_WEIGHT: f64 = 5.0;
/// So large a weight that two categories share nothing.
const UNRELATED: Hyperparameter = Hyperparameter::fixed(4.0);

/// A prior to try, and the log evidence that its extra freedom must earn.
pub struct Family {
    pub model: GpPrior,
    pub handicap: f64,
    /// The index in θ of the ripples' variance.
    pub ripples: Option<usize>,
}

impl From<GpPrior> for Family {
    fn from(model: GpPrior) -> Self {
        Self { model, handicap: 0.0, ripples: None }
    }
}

/// The plainest first. Later ones only add to its hyperparameters.
pub fn families(problem: &Problem, trials: usize) -> Vec<Family> {
    let (space, plan) = (problem.space(), problem.plan());
    let KernelPlan::BestOf { best_of, plus } = &plan.kernel.value else {
        let mut builder = Builder::new(space, plan);
        let kernel = builder.spelt_out(&plan.kernel.value);
        return vec![builder.finish(kernel, None).into()];
    };
    let numeric: Vec<usize> =
        (0..space.columns().len()).filter(|&k| !space.columns()[k].categorical).collect();
    let can_shear = (2..=MOST_SHEARED).contains(&numeric.len());
    // Ripples only slow studies of several metrics down. A few hundred inducing points or features
    // cannot hold them, and among a selection of the best results they would pass luck off as detail.
    let sees_all = !plan.model.value.summarizes() && trials <= plan.capacity();
    let has_room_for_ripples = problem.metrics().len() == 1 && sees_all;
    let family = |family: &KernelFamily| {
        let Constants { smooth_handicap, shear_handicap, .. } = plan.constants;
        // Half a nat for each pair of columns, as in Akaike's criterion.
        let pairs = (numeric.len() * numeric.len().saturating_sub(1) / 2) as f64;
        let (shape, is_sheared, handicap) = match family {
            KernelFamily::Matern32 => (Shape::Matern32, false, 0.0),
            KernelFamily::Matern52 => (Shape::Matern52, false, smooth_handicap),
            KernelFamily::Rbf => (Shape::Rbf, false, smooth_handicap),
            KernelFamily::ShearedMatern52 if !can_shear && best_of.len() > 1 => return None,
            KernelFamily::ShearedMatern52 => {
                (Shape::Matern52, can_shear, shear_handicap + 0.5 * pairs)
            }
        };
        let mut builder = Builder::new(space, plan);
        let mut parts = vec![builder.stationary(shape, |_| true, true)];
        let mut ripple_variance = None;
        for term in plus {
            let first = builder.hypers.len();
            parts.extend(match term {
                KernelTerm::Quadratic => quadratic(&mut builder, &numeric),
                KernelTerm::Ripples if has_room_for_ripples => ripples(&mut builder, numeric.len()),
                KernelTerm::Ripples => Vec::new(),
                KernelTerm::MainEffects => main_effects(&mut builder),
            });
            if *term == KernelTerm::Ripples && builder.hypers.len() > first {
                ripple_variance = Some(first);
            }
        }
        let map = is_sheared.then(|| shear(&mut builder, &numeric));
        Some(Family {
            model: builder.finish(Kernel::Sum(parts), map),
            handicap,
            ripples: ripple_variance,
        })
    };
    best_of.iter().filter_map(family).collect()
}

fn quadratic(builder: &mut Builder, coordinates: &[usize]) -> Vec<Kernel> {
    if coordinates.is_empty() {
        return Vec::new();
    }
    let Constants { slope, bowl, curvatures, products, .. } = builder.constants;
    let variances = [slope, bowl, curvatures, products]
        .map(|mean| builder.add(Hyperparameter::normal(mean, TERM_SD).within(mean - 12.0, 6.0)));
    vec![Kernel::Quadratic(Quadratic { coordinates: coordinates.to_vec(), variances })]
}

/// A weak, rough kernel with one short length scale. It takes up fine detail, which would
/// otherwise pass for noise or shorten the main kernel's length scales.
fn ripples(builder: &mut Builder, dimension: usize) -> Vec<Kernel> {
    if dimension == 0 {
        return Vec::new();
    }
    let variance =
        builder.add(Hyperparameter::normal(builder.constants.ripples, TERM_SD).within(-20.0, 12.0));
    let typical = RIPPLE_WEIGHT - (dimension as f64).ln();
    let weight = builder.add(Hyperparameter::normal(typical, 2.0).within(-14.0, 14.0));
    let columns = builder.space.columns().iter().enumerate();
    let axes = columns.map(|(coordinate, column)| Axis {
        coordinate,
        categorical: column.categorical,
        weight,
    });
    vec![Kernel::Stationary(Stationary { shape: Shape::Matern32, variance, axes: axes.collect() })]
}

/// For each categorical parameter, an effect of its value whatever the others are.
fn main_effects(builder: &mut Builder) -> Vec<Kernel> {
    let columns = builder.space.columns();
    let categorical: Vec<usize> = (0..columns.len()).filter(|&k| columns[k].categorical).collect();
    if !(1..=MOST_MAIN_EFFECTS).contains(&categorical.len()) {
        return Vec::new();
    }
    let weight = builder.add(UNRELATED);
    let variance = Hyperparameter::normal(builder.constants.main_effect, 1.5).within(-14.0, 5.0);
    let effect = |coordinate: usize| {
        let axes = vec![Axis { coordinate, categorical: true, weight }];
        Kernel::Stationary(Stationary { shape: Shape::Rbf, variance: builder.add(variance), axes })
    };
    categorical.into_iter().map(effect).collect()
}

/// Follows ridges that run across the axes. Each column takes in about half of the others' variance.
fn shear(builder: &mut Builder, coordinates: &[usize]) -> Box<dyn InputTransform> {
    let (first, d) = (builder.hypers.len(), coordinates.len());
    let entry = Hyperparameter::normal(0.0, 0.7 / (d as f64).sqrt()).within(-5.0, 5.0);
    builder.hypers.resize(first + d * (d - 1), entry);
    let width = builder.space.columns().len();
    Box::new(LinearInputTransform { width, coordinates: coordinates.to_vec(), first })
}
