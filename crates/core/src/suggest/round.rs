//! One call: fits the models at most once, and hands out points one after another.

mod joint;
mod shared;

use rand::SeedableRng;

use super::{Call, Source, Suggestion};
use crate::acquisition::{AcquisitionContext, Scalarized};
use crate::model::FantasyModels;
use crate::optimize::{self, Choices, MultiStart, Taken};
use crate::space::{Point, Region, features_of};
use crate::strategy::{Batch, ModelKind, Plan, unknown_parameter};
use crate::{Ask, History, Invalid, Problem, Rng, WarmStart};

pub struct Round<'a> {
    problem: &'a Problem,
    warm_start: &'a mut WarmStart,
    call: &'a Call<'a>,
    rng: Rng,
    taken: Taken<'a>,
    models: Option<FantasyModels<'a>>,
    /// Features of the pending points that the models have not taken in.
    awaited: Vec<Vec<f64>>,
    handed_out: u64,
}

impl<'a> Round<'a> {
    pub fn new(
        problem: &'a Problem,
        history: &'a History,
        warm_start: &'a mut WarmStart,
        call: &'a Call<'a>,
    ) -> Self {
        let stream = call.serial.wrapping_mul(0x9E37_79B9_7F4A_7C15)
            ^ call.attempt.wrapping_mul(0xC2B2_AE3D_27D4_EB4F);
        let pending =
            call.also_pending.iter().rev().chain(history.pending().map(|(point, _)| point));
        let pending = pending.take(History::MOST_PENDING);
        Self {
            problem,
            warm_start,
            call,
            rng: Rng::seed_from_u64(problem.seed ^ stream),
            taken: Taken { history, planned: call.also_pending.iter().cloned().collect() },
            models: None,
            awaited: pending.map(|point| features_of(problem.space(), point)).collect(),
            handed_out: 0,
        }
    }

    pub fn serve(&mut self, ask: &Ask) -> Result<Vec<Suggestion>, Invalid> {
        let space = self.problem.space();
        let plan = self.problem.plan_for(&ask.strategy)?;
        if self.taken.history.finished().len() > Plan::EXACT_LIMIT
            && plan.model.value == ModelKind::Exact
        {
            let advice = "leave `model` to `auto`, or choose `sparse`";
            return Err(Invalid::new(
                "strategy.model",
                format!("an `exact` model takes at most {} results; {advice}", Plan::EXACT_LIMIT),
            ));
        }
        let index_of = |name: &String| {
            space
                .names()
                .position(|known| known == name)
                .ok_or_else(|| unknown_parameter("shared", name, space))
        };
        let shared: Vec<usize> = ask.shared.iter().map(index_of).collect::<Result<_, _>>()?;
        let region = space.region(&ask.restriction)?;
        if shared.is_empty() {
            return Ok(self.batch(ask, &plan, &region, ask.count));
        }
        Ok(self.shared_batch(ask, &plan, &region, &shared))
    }

    fn batch(&mut self, ask: &Ask, plan: &Plan, region: &Region, count: usize) -> Vec<Suggestion> {
        let mut choices = Choices::new(self.problem, region, ask);
        if plan.batch.value == Batch::Qei {
            return self.joint_batch(plan, &mut choices, count);
        }
        let mut search = MultiStart::default();
        (0..count).map_while(|_| self.next(plan, &mut choices, &mut search)).collect()
    }

    fn next(
        &mut self,
        plan: &Plan,
        choices: &mut Choices,
        search: &mut MultiStart,
    ) -> Option<Suggestion> {
        self.pick(plan, choices, search).map(|suggestion| self.hand_out(suggestion))
    }

    fn hand_out(&mut self, suggestion: Suggestion) -> Suggestion {
        self.awaited.push(features_of(self.problem.space(), &suggestion.point));
        self.taken.planned.insert(suggestion.point.clone());
        self.handed_out += 1;
        suggestion
    }

    fn pick(
        &mut self,
        plan: &Plan,
        choices: &mut Choices,
        search: &mut MultiStart,
    ) -> Option<Suggestion> {
        let mut proposal = self.propose(plan, choices, search);
        // The search can miss the last free points of a large grid.
        if proposal == Err(Source::Fallback)
            && !(self.call.out_of_time)()
            && choices.list_the_rest(&self.taken)
        {
            *search = MultiStart::default();
            proposal = self.propose(plan, choices, search);
        }
        let (point, source) = match proposal {
            Ok(point) => (point, Source::Model),
            Err(source) => {
                let index =
                    (self.call.serial + self.handed_out) as usize + self.call.also_pending.len();
                (
                    choices.spread(plan, self.problem.seed, index, &self.taken, &mut self.rng)?,
                    source,
                )
            }
        };
        let features = features_of(self.problem.space(), &point);
        let models = self.models.as_ref().filter(|_| source == Source::Model);
        let predictions = models.map_or_else(Vec::new, |models| models.predict(&features));
        Some(Suggestion { point, source, predictions })
    }

    /// The model's choice, or what a point that is chosen without it should be called.
    fn propose(
        &mut self,
        plan: &Plan,
        choices: &Choices,
        search: &mut MultiStart,
    ) -> Result<Point, Source> {
        let (history, wanted) = (self.taken.history, plan.initial_trials.value);
        // Pending points count towards the design, but a model needs some results as well.
        if self.taken.len() < wanted || history.finished().len() < (wanted / 2).max(2) {
            return Err(Source::Initial);
        }
        if (self.call.out_of_time)() {
            return Err(Source::Fallback);
        }
        let models = self.models.get_or_insert_with(|| {
            let fitted =
                self.call.models.fit(self.problem, history, self.warm_start, self.call.out_of_time);
            FantasyModels::new(self.problem, history, fitted)
        });
        if plan.model.value.summarizes() && (self.call.out_of_time)() {
            return Err(Source::Fallback);
        }
        if !models.is_informed() {
            return Err(Source::Initial);
        }
        for features in self.awaited.drain(..joint::believed(plan, models, self.awaited.len())) {
            models.fantasize(features, plan.batch.value == Batch::ConstantLiar);
        }
        if !search.has_begun() {
            models.release();
        }
        // The best result may also lie between steps, or a measuring error beyond a bound.
        let is_legal = |id: u64| self.problem.space().is_legal(&history.finished()[&id].point);
        if choices.is_narrowed
            || models.is_confined()
            || models.has_illegal_leader()
            || !models.incumbent().and_then(|best| best.id).is_none_or(is_legal)
        {
            models.confine(|features| {
                Some(features_of(choices.space, &choices.domain.snap(features, &mut self.rng)?))
            });
        }
        let scalarized = Scalarized::is_needed(models, plan).then(|| {
            if models.objectives().len() > 1 {
                self.warm_start.scalarized.expire();
                // New weights make the last point's scores meaningless.
                *search = MultiStart::default();
            }
            Scalarized::draw(
                models,
                plan,
                &mut self.warm_start.scalarized,
                &mut self.rng,
                self.call.out_of_time,
            )
            .ok_or(Source::Fallback)
        });
        let scalarized = scalarized.transpose()?;
        let spent = (self.call.issued + self.handed_out) as f64;
        let progress = self
            .problem
            .budget
            .map_or(0.0, |budget| (spent / (budget as f64 - 1.0).max(1.0)).min(1.0));
        let context = AcquisitionContext {
            models,
            plan,
            scalarized: scalarized.as_ref(),
            penalized: &self.awaited,
            progress,
        };
        optimize::maximize(&context, search, choices, &self.taken, &mut self.rng)
            .ok_or(Source::Fallback)
    }
}
