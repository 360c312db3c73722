//! The `strategy` of a study or of one ask, as users write it. [`Plan`](super::Plan) gives it meaning.

use std::collections::BTreeSet;
use std::marker::PhantomData;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer, StrDeserializer};
use serde::de::{Error, MapAccess, SeqAccess, Unexpected, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;

/// Options with named values. Each becomes an enum whose default is `auto`, and one in [`parts`] without it.
macro_rules! named {
    ($($(#[$doc:meta])* $name:ident { $($value:ident),* })*) => {
        $(
            $(#[$doc])*
            #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
            #[serde(rename_all = "snake_case")]
            pub enum $name { #[default] Auto, $($value),* }

            impl $name {
                pub(super) fn given(self) -> Option<parts::$name> {
                    match self {
                        Self::Auto => None,
                        $(Self::$value => Some(parts::$name::$value)),*
                    }
                }
            }
        )*

        pub(super) mod parts {
            $(
                $(#[$doc])*
                #[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
                #[serde(rename_all = "snake_case")]
                pub enum $name { $($value),* }
            )*
        }
    };
}

named! {
    /// How the first points are spread.
    InitialDesign { Sobol, LatinHypercube, Random }
    /// What makes a point worth trying.
    Acquisition { Ei, Pi, Ucb, Thompson, Kg, Variance, Ehvi, Parego }
    /// How a point takes account of those that have no result yet.
    Batch { KrigingBeliever, ConstantLiar, LocalPenalization, Qei }
    /// How smooth the function is taken to be.
    KernelName { Rbf, Matern32, Matern52 }
    /// The kind of Gaussian process.
    ModelKind { Bounded, Exact, Sparse, RandomFeatures, Additive, Rembo, Alebo, DeepKernel }
    /// Whether results are warped before they are modelled.
    Warp { Learned, None }
    /// What becomes of a result that the others contradict.
    Outliers { SetAside, Keep }
    /// How hyperparameters are learned.
    Inference { Map, Mle, Mcmc }
    /// `none` declares the black box deterministic.
    Noise { Learned, None }
    /// What maximises the acquisition.
    Optimizer { Lbfgs, Cmaes }
}

/// Leaves the choice to the service.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Auto {
    #[default]
    Auto,
}

/// Parts of which any number may be listed.
macro_rules! listable {
    ($($(#[$doc:meta])* $name:ident { $($value:ident),* })*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
        #[serde(rename_all = "snake_case")]
        pub enum $name { $($value),* }
    )*};
}

listable! {
    /// A change to the first points of the design.
    Layout { Centre }
    /// A change to what counts as an improvement.
    Adjustment { NoiseDiscount, ExplorationMargin, SpaceFilling, Restarts }
    /// A factor on the acquisition.
    Weight { OptimumPrior, Spacing, Plateaus }
    /// A kernel that competes to explain the results.
    KernelFamily { Matern32, Matern52, Rbf, ShearedMatern52 }
    /// A kernel that is added to each family, where it suits the space.
    KernelTerm { Quadratic, Ripples, MainEffects }
}

/// Options that are `auto` or a list.
macro_rules! lists {
    ($($name:ident of $part:ty),*) => {$(
        #[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
        #[serde(untagged)]
        pub enum $name { Auto(Auto), List(Vec<$part>) }

        impl $name {
            pub(super) fn given(&self) -> Option<Vec<$part>> {
                match self {
                    Self::Auto(_) => None,
                    Self::List(parts) => Some(in_order(parts)),
                }
            }
        }

        impl Default for $name {
            fn default() -> Self {
                Self::Auto(Auto::Auto)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                Ok(deserializer.deserialize_any(AutoOrList(PhantomData))?.map_or_else(Self::default, Self::List))
            }
        }
    )*};
}

lists!(Layouts of Layout, Adjustments of Adjustment, Weights of Weight);

/// So that neither the order of a list nor a repeat changes a suggestion.
pub(super) fn in_order<T: Copy + Ord>(parts: &[T]) -> Vec<T> {
    parts.iter().copied().collect::<BTreeSet<_>>().into_iter().collect()
}

/// A derived untagged enum would hide which name was wrong.
struct AutoOrList<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for AutoOrList<T> {
    type Value = Option<Vec<T>>;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a list of names, or \"auto\"")
    }

    fn visit_str<E: Error>(self, name: &str) -> Result<Self::Value, E> {
        if name == "auto" { Ok(None) } else { Err(E::invalid_type(Unexpected::Str(name), &self)) }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(list)).map(Some)
    }
}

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

/// One of `type` (with `parameters` and `ard`), `sum`, `product` and `best_of` (with `plus`).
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
    /// Each is fitted, and the one that explains the results best is used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub best_of: Option<Vec<KernelFamily>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plus: Option<Vec<KernelTerm>>,
}

// Written out, since a derived untagged enum would hide which field or name was wrong.
impl<'de> Deserialize<'de> for KernelSpec {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;
        impl<'de> Visitor<'de> for Either {
            type Value = KernelSpec;

            fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str(
                    "a kernel's name, or an object with `type`, `sum`, `product` or `best_of`",
                )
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
        initial_layout: Layouts,
        initial_trials: InitialTrials,
        acquisition: Acquisition,
        xi: Xi,
        kappa: Kappa,
        adjustments: Adjustments,
        weights: Weights,
        batch: Batch,
        kernel: KernelSpec,
        model: ModelKind,
        embedding_dimension: EmbeddingDimension,
        warp: Warp,
        outliers: Outliers,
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
    /// This strategy under an ask's overrides. Another acquisition does not inherit what tunes this one.
    pub(crate) fn with(&self, ask: &AskStrategy) -> Self {
        fn or<T: Default + PartialEq + Copy>(asked: T, standing: T) -> T {
            if is_auto(&asked) { standing } else { asked }
        }
        let acquisition = or(ask.acquisition, self.acquisition);
        let batch = or(ask.batch, self.batch);
        let (xi, kappa, adjustments) = if acquisition == self.acquisition {
            (self.xi, self.kappa, self.adjustments.clone())
        } else {
            Default::default()
        };
        Self {
            acquisition,
            xi: or(ask.xi, xi),
            kappa: or(ask.kappa, kappa),
            adjustments: if batch == Batch::Qei && batch != self.batch {
                Adjustments::default()
            } else {
                adjustments
            },
            batch,
            ..self.clone()
        }
    }
}
