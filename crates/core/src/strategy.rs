//! The `strategy` of a study or of one ask, as users write it. [`crate::plan`] gives it meaning.

use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;

/// An option with named values, whose default is `auto`.
macro_rules! named {
    ($(#[$doc:meta])* $name:ident { $($value:ident),* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
        #[serde(rename_all = "snake_case")]
        pub enum $name { #[default] Auto, $($value),* }
    };
}

named!(
    /// Leaves the choice to the service.
    Auto {}
);
named!(
    /// How the first points are spread.
    InitialDesign { Sobol, LatinHypercube, Random }
);
named!(
    /// What makes a point worth trying.
    Acquisition { Ei, Pi, Ucb, Thompson, Kg, Variance, Ehvi, Parego }
);
named!(
    /// How a point takes account of those that have no result yet.
    Batch { KrigingBeliever, ConstantLiar, LocalPenalization, Qei }
);
named!(
    /// How smooth the function is taken to be.
    KernelName { Rbf, Matern32, Matern52 }
);
named!(
    /// The kind of Gaussian process.
    ModelKind { Exact, Sparse, RandomFeatures, Additive, Rembo, Alebo, DeepKernel }
);
named!(
    /// How hyperparameters are learned.
    Inference { Map, Mle, Mcmc }
);
named!(
    /// `none` declares the black box deterministic.
    Noise { None }
);
named!(
    /// What maximises the acquisition.
    Optimizer { Lbfgs, Cmaes }
);

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "expected a whole number or \"auto\"")]
pub enum InitialTrials {
    Auto(Auto),
    Count(u32),
}

/// The dimension of the subspace that `rembo` and `alebo` search.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "expected a whole number or \"auto\"")]
pub enum EmbeddingDimension {
    Auto(Auto),
    Count(u32),
}

/// The margin that counts as an improvement, in standard deviations of the results.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "expected a number or \"auto\"")]
pub enum Xi {
    Auto(Auto),
    Margin(f64),
}

/// The weight of uncertainty in `ucb`: constant, or moving evenly over the budget.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected a number, {\"from\": …, \"to\": …} or \"auto\""
)]
pub enum Kappa {
    Auto(Auto),
    Constant(f64),
    Schedule { from: f64, to: f64 },
}

/// A kernel by name, or built from parts.
#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
#[serde(untagged)]
pub enum KernelSpec {
    Name(KernelName),
    Parts(KernelParts),
}

/// One of `type` (with `parameters` and `ard`), `sum` and `product`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct KernelParts {
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub name: Option<KernelName>,
    /// The parameters that it depends on. All, if left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parameters: Option<Vec<String>>,
    /// Whether each parameter has its own length scale. True, if left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ard: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(no_recursion)]
    pub sum: Option<Vec<KernelSpec>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(no_recursion)]
    pub product: Option<Vec<KernelSpec>>,
}

// Written out, since a derived untagged enum would hide which field or name was wrong.
impl<'de> Deserialize<'de> for KernelSpec {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;
        impl<'de> Visitor<'de> for Either {
            type Value = KernelSpec;

            fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str("a kernel's name, or an object with `type`, `sum` or `product`")
            }

            fn visit_str<E: Error>(self, name: &str) -> Result<KernelSpec, E> {
                KernelName::deserialize(StrDeserializer::new(name)).map(KernelSpec::Name)
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<KernelSpec, A::Error> {
                KernelParts::deserialize(MapAccessDeserializer::new(map)).map(KernelSpec::Parts)
            }
        }
        deserializer.deserialize_any(Either)
    }
}

macro_rules! auto_by_default {
    ($($name:ty => $value:expr),*) => {
        $(impl Default for $name {
            fn default() -> Self {
                $value
            }
        })*
    };
}
auto_by_default!(
    InitialTrials => Self::Auto(Auto::Auto),
    EmbeddingDimension => Self::Auto(Auto::Auto),
    Xi => Self::Auto(Auto::Auto),
    Kappa => Self::Auto(Auto::Auto),
    KernelSpec => Self::Name(KernelName::Auto)
);

pub(crate) fn is_auto<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

macro_rules! options {
    ($(#[$doc:meta])* $name:ident { $($field:ident: $kind:ty),* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            $(#[serde(default, skip_serializing_if = "is_auto")] pub $field: $kind),*
        }
    };
}

options!(
    /// How a study searches. Every field defaults to `"auto"`.
    Strategy {
        initial_design: InitialDesign,
        initial_trials: InitialTrials,
        acquisition: Acquisition,
        xi: Xi,
        kappa: Kappa,
        batch: Batch,
        kernel: KernelSpec,
        model: ModelKind,
        embedding_dimension: EmbeddingDimension,
        inference: Inference,
        noise: Noise,
        optimizer: Optimizer
    }
);

options!(
    /// Overrides the study's strategy for one ask.
    AskStrategy { acquisition: Acquisition, xi: Xi, kappa: Kappa, batch: Batch }
);

impl Strategy {
    /// This strategy under an ask's overrides. Another acquisition does not inherit `xi` or `kappa`.
    pub(crate) fn with(&self, ask: &AskStrategy) -> Self {
        fn or<T: Default + PartialEq + Copy>(asked: T, standing: T) -> T {
            if is_auto(&asked) { standing } else { asked }
        }
        let acquisition = or(ask.acquisition, self.acquisition);
        let (xi, kappa) = if acquisition == self.acquisition {
            (self.xi, self.kappa)
        } else {
            Default::default()
        };
        Self {
            acquisition,
            xi: or(ask.xi, xi),
            kappa: or(ask.kappa, kappa),
            batch: or(ask.batch, self.batch),
            ..self.clone()
        }
    }
}
