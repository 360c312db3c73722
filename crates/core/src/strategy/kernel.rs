//! Checks a kernel as users spell it, and turns it into a tree with no choice left open.

use serde::Serialize;

use super::spec::{KernelParts, KernelSpec, in_order};
use super::{KernelFamily, KernelName, KernelTerm, unknown_parameter};
use crate::Invalid;
use crate::space::Space;

const MOST_LEAVES: usize = 64;

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub enum KernelPlan {
    /// On all parameters, with a length scale for each.
    Named(KernelName),
    Stationary {
        #[serde(rename = "type")]
        name: KernelName,
        #[serde(skip_serializing_if = "Option::is_none")]
        parameters: Option<Vec<String>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        ard: Option<bool>,
    },
    Sum {
        sum: Vec<KernelPlan>,
    },
    Product {
        product: Vec<KernelPlan>,
    },
    /// Only ever the whole kernel.
    BestOf {
        best_of: Vec<KernelFamily>,
        plus: Vec<KernelTerm>,
    },
}

impl KernelPlan {
    /// The best of these, with every term.
    pub(super) fn competing(families: &[KernelFamily]) -> Self {
        use KernelTerm::*;
        Self::BestOf { best_of: families.to_vec(), plus: vec![Quadratic, Ripples, MainEffects] }
    }

    /// `None` for `auto`.
    pub(super) fn read(spec: &KernelSpec, space: &Space) -> Result<Option<Self>, Invalid> {
        let plan = match spec {
            KernelSpec::Name(name) => return Ok(name.given().map(Self::Named)),
            KernelSpec::Parts(parts @ KernelParts { best_of: Some(families), plus, .. })
                if *parts
                    == (KernelParts {
                        best_of: parts.best_of.clone(),
                        plus: plus.clone(),
                        ..Default::default()
                    }) =>
            {
                if families.is_empty() {
                    return Err(Invalid::new("best_of", "needs at least one kernel"));
                }
                Self::BestOf {
                    best_of: in_order(families),
                    plus: in_order(plus.as_deref().unwrap_or(&[])),
                }
            }
            KernelSpec::Parts(_) => Self::read_part(spec, space, &mut 0)?,
        };
        if let Some(name) = space.names().find(|name| !plan.covers(name)) {
            let fault = format!(
                "no part depends on `{name}`, so the search could learn nothing about it; add it to a part's `parameters`"
            );
            return Err(Invalid::new("", fault));
        }
        Ok(Some(plan))
    }

    fn read_part(spec: &KernelSpec, space: &Space, leaves: &mut usize) -> Result<Self, Invalid> {
        let leaf = |name: super::spec::KernelName, leaves: &mut usize| {
            *leaves += 1;
            if *leaves > MOST_LEAVES {
                return Err(Invalid::new("", format!("a kernel has at most {MOST_LEAVES} parts")));
            }
            let fault = "a part of a kernel cannot be `auto`; use `rbf`, `matern32` or `matern52`";
            name.given().ok_or_else(|| Invalid::new("", fault))
        };
        let list = |field: &str, parts: &[KernelSpec], leaves: &mut usize| {
            if parts.is_empty() {
                return Err(Invalid::new(field, "needs at least one kernel"));
            }
            let read = |(index, part)| {
                Self::read_part(part, space, leaves)
                    .map_err(|fault| fault.under(&format!("{field}[{index}]")))
            };
            parts.iter().enumerate().map(read).collect()
        };
        let parts = match spec {
            KernelSpec::Name(name) => return leaf(*name, leaves).map(Self::Named),
            KernelSpec::Parts(parts) => parts,
        };
        let KernelParts { name, parameters, ard, sum, product, best_of, plus } = parts;
        let (is_tuned, competes) =
            (parameters.is_some() || ard.is_some(), best_of.is_some() || plus.is_some());
        match (name, sum, product) {
            _ if competes => {
                Err(Invalid::new("", "`best_of` is a whole kernel, with `plus` and no other field"))
            }
            (Some(name), None, None) => {
                let name = leaf(*name, leaves)?;
                check_parameters(parameters.as_deref(), space)?;
                Ok(Self::Stationary { name, parameters: parameters.clone(), ard: *ard })
            }
            (None, Some(sum), None) if !is_tuned => {
                Ok(Self::Sum { sum: list("sum", sum, leaves)? })
            }
            (None, None, Some(product)) if !is_tuned => {
                Ok(Self::Product { product: list("product", product, leaves)? })
            }
            _ => Err(Invalid::new(
                "",
                "give one of `type`, `sum` and `product`; `parameters` and `ard` go with `type`",
            )),
        }
    }

    /// Whether it depends on a parameter.
    pub fn covers(&self, name: &str) -> bool {
        match self {
            Self::Named(_) | Self::BestOf { .. } | Self::Stationary { parameters: None, .. } => {
                true
            }
            Self::Stationary { parameters: Some(names), .. } => names.iter().any(|own| own == name),
            Self::Sum { sum: parts } | Self::Product { product: parts } => {
                parts.iter().any(|part| part.covers(name))
            }
        }
    }
}

fn check_parameters(names: Option<&[String]>, space: &Space) -> Result<(), Invalid> {
    if names.is_some_and(<[_]>::is_empty) {
        return Err(Invalid::new("parameters", "name at least one, or leave it out for all"));
    }
    match names.into_iter().flatten().find(|name| space.find(name).is_err()) {
        Some(unknown) => Err(unknown_parameter("parameters", unknown, space)),
        None => Ok(()),
    }
}
