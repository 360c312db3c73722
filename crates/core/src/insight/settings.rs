//! The plan in force, in the words of `strategy`, with its reasons.

use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::Insight;
use crate::strategy::{Acquisition, Choice, KernelPlan};

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Setting {
    /// As `strategy` spells it, where it is one of its fields.
    pub value: Value,
    pub reason: String,
}

/// Apart from `batch_size` and `constraints`, their values are a `strategy` that makes the same suggestions.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct SettingsInForce {
    pub initial_design: Setting,
    pub initial_layout: Setting,
    pub initial_trials: Setting,
    pub acquisition: Setting,
    /// Only under an acquisition that has this margin.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub xi: Option<Setting>,
    /// Only under `ucb`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kappa: Option<Setting>,
    pub batch: Setting,
    pub adjustments: Setting,
    pub weights: Setting,
    /// How many trials to ask for at once, if they can run side by side.
    pub batch_size: Setting,
    pub kernel: Setting,
    pub model: Setting,
    /// Only under a model that has an embedding.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub embedding_dimension: Option<Setting>,
    pub inference: Setting,
    pub warp: Setting,
    pub outliers: Setting,
    pub noise: Setting,
    pub optimizer: Setting,
    /// How rules, outcome constraints and failures are handled: a list of the methods in use.
    pub constraints: Setting,
}

fn setting(value: impl Serialize, reason: impl Into<String>) -> Setting {
    Setting { value: json!(value), reason: reason.into() }
}

fn chosen<T: Serialize>(choice: &Choice<T>) -> Setting {
    setting(&choice.value, choice.reason)
}

impl Insight<'_> {
    /// `left` is the rest of the budget.
    pub(super) fn settings(&self, left: Option<u64>, has_rules: bool) -> SettingsInForce {
        let plan = self.problem.plan();
        let (from, to) = plan.kappa;
        let kappa = if from == to { json!(from) } else { json!({"from": from, "to": to}) };
        SettingsInForce {
            initial_design: chosen(&plan.initial_design),
            initial_layout: chosen(&plan.initial_layout),
            initial_trials: chosen(&plan.initial_trials),
            acquisition: chosen(&plan.acquisition),
            xi: plan.acquisition.value.has_margin().then(|| {
                setting(plan.xi, "A gain counts once it exceeds this many standard deviations of the results. More explores more.")
            }),
            kappa: (plan.acquisition.value == Acquisition::Ucb)
                .then(|| setting(kappa, "The weight of uncertainty against the predicted mean. More explores more.")),
            batch: chosen(&plan.batch),
            adjustments: chosen(&plan.adjustments),
            weights: chosen(&plan.weights),
            batch_size: self.batch_size(left),
            kernel: self.kernel(),
            model: chosen(&plan.model),
            embedding_dimension: plan.embedding_dimension.as_ref().map(chosen),
            inference: chosen(&plan.inference),
            warp: chosen(&plan.warp),
            outliers: chosen(&plan.outliers),
            noise: chosen(&plan.noise),
            optimizer: chosen(&plan.optimizer),
            constraints: self.constraints(has_rules),
        }
    }

    fn kernel(&self) -> Setting {
        let choice = &self.problem.plan().kernel;
        let fitted = self.view(0).filter(|_| matches!(choice.value, KernelPlan::BestOf { .. }));
        let now = fitted.map(|view| {
            format!(
                " For `{}`, that is now {}.",
                self.problem.metrics()[0],
                super::hyperparameters::describe(&view.fit().posterior.model().kernel)
            )
        });
        setting(&choice.value, format!("{}{}", choice.reason, now.unwrap_or_default()))
    }

    fn batch_size(&self, left: Option<u64>) -> Setting {
        const ROUNDS: u64 = 8;
        let design =
            self.problem.plan().initial_trials.value.saturating_sub(self.history.len()) as u64;
        let useful = (self.problem.space().len() + self.problem.objectives().len()).min(16) as u64;
        match left {
            Some(0) => setting(0, "The budget is spent."),
            _ if design > 0 => setting(
                design.min(left.unwrap_or(u64::MAX)).min(1000),
                "The rest of the initial design needs no results, so all of it can run at once.",
            ),
            Some(left) if left / ROUNDS < useful => setting(
                (left / ROUNDS).max(1),
                "Small enough to learn from about eight more rounds within the budget. One at a time needs the fewest trials.",
            ),
            _ => setting(
                useful,
                "About one point for each parameter and objective: the points of a larger batch learn less from each other. One at a time needs the fewest trials.",
            ),
        }
    }

    fn constraints(&self, has_rules: bool) -> Setting {
        let methods = [
            (
                has_rules,
                "exact_rules",
                "Rules on parameters are met exactly, as the search visits legal points only.",
            ),
            (
                !self.problem.limits().is_empty(),
                "probability_of_feasibility",
                "Each constrained metric has its own model, and the acquisition is weighted by the chance of meeting all limits. Until a result is feasible, that chance alone leads the search.",
            ),
            (
                self.models.success.is_some(),
                "probability_of_success",
                "A model of the failed trials steers the search away from settings like theirs.",
            ),
        ];
        let (names, reasons): (Vec<&str>, Vec<&str>) = methods
            .into_iter()
            .filter(|method| method.0)
            .map(|(_, name, reason)| (name, reason))
            .unzip();
        match names.is_empty() {
            true => setting(names, "The study has no constraints beyond its bounds."),
            false => setting(names, reasons.join(" ")),
        }
    }
}
