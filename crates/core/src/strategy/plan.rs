//! A strategy with every choice made, and the reason for each.

use super::{
    Acquisition, Adjustment, Batch, Constants, Inference, InitialDesign, KernelPlan, Layout,
    ModelKind, Noise, Optimizer, Outliers, Warp, Weight,
};

/// A setting in force, and why. Its value serialises as `strategy` spells it.
#[derive(Debug, Clone)]
pub struct Choice<T> {
    pub value: T,
    pub reason: &'static str,
}

impl<T: PartialEq> Choice<Vec<T>> {
    pub fn has(&self, part: T) -> bool {
        self.value.contains(&part)
    }
}

#[derive(Debug, Clone)]
pub struct Plan {
    pub initial_design: Choice<InitialDesign>,
    pub initial_layout: Choice<Vec<Layout>>,
    pub initial_trials: Choice<usize>,
    pub acquisition: Choice<Acquisition>,
    pub xi: f64,
    /// At the start and at the end of the budget.
    pub kappa: (f64, f64),
    pub adjustments: Choice<Vec<Adjustment>>,
    pub weights: Choice<Vec<Weight>>,
    pub batch: Choice<Batch>,
    pub kernel: Choice<KernelPlan>,
    pub model: Choice<ModelKind>,
    pub embedding_dimension: Option<Choice<usize>>,
    pub warp: Choice<Warp>,
    pub outliers: Choice<Outliers>,
    pub inference: Choice<Inference>,
    pub noise: Choice<Noise>,
    pub optimizer: Choice<Optimizer>,
    pub constants: Constants,
}

impl Plan {
    /// The most results that an `exact` model takes: a factor of more would take seconds.
    pub const EXACT_LIMIT: usize = 5000;
    /// A factor of this many takes a millisecond or so.
    const BOUNDED_LIMIT: usize = 320;

    /// The most results that the search looks at one by one.
    pub fn capacity(&self) -> usize {
        if self.model.value == ModelKind::Exact { Self::EXACT_LIMIT } else { Self::BOUNDED_LIMIT }
    }

    pub fn is_deterministic(&self) -> bool {
        self.noise.value == Noise::None
    }
}

impl ModelKind {
    /// Whether it sums up all results, beyond those that the search looks at.
    pub fn summarizes(self) -> bool {
        match self {
            Self::Sparse | Self::RandomFeatures => true,
            Self::Bounded
            | Self::Exact
            | Self::Additive
            | Self::Rembo
            | Self::Alebo
            | Self::DeepKernel => false,
        }
    }

    /// Whether it takes only a shape from `kernel`.
    pub(super) fn lays_out_its_kernel(self) -> bool {
        match self {
            Self::Additive | Self::Rembo | Self::Alebo | Self::DeepKernel => true,
            Self::Bounded | Self::Exact | Self::Sparse | Self::RandomFeatures => false,
        }
    }
}

impl Acquisition {
    /// Whether `xi` applies.
    pub fn has_margin(self) -> bool {
        match self {
            Self::Ei | Self::Pi | Self::Parego => true,
            Self::Ucb | Self::Thompson | Self::Kg | Self::Variance | Self::Ehvi => false,
        }
    }

    /// Whether it is an expected improvement, which `adjustments` apply to.
    pub fn is_adjustable(self) -> bool {
        match self {
            Self::Ei | Self::Ehvi | Self::Parego => true,
            Self::Pi | Self::Ucb | Self::Thompson | Self::Kg | Self::Variance => false,
        }
    }
}
