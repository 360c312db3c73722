//! One call: fits the models at most once, and hands out points one after another.

mod shared;
mod together;

use rand::SeedableRng;

use super::choices::{Choices, Taken};
use super::choose::choose;
use super::search::Search;
use super::{Ask, Call, Source, Suggestion};
use crate::acquisition::{Aim, Scalarized};
use crate::plan::{Plan, unknown_parameter};
use crate::space::{Point, Region, features_of};
use crate::strategy::Batch;
use crate::surrogate::Outlook;
use crate::{History, Invalid, Memory, Problem, Rng};

pub struct Round<'a> {
    problem: &'a Problem,
    memory: &'a mut Memory,
    call: &'a Call<'a>,
    rng: Rng,
    taken: Taken<'a>,
    outlook: Option<Outlook<'a>>,
    /// Features of the pending points that the outlook has not taken in.
    awaited: Vec<Vec<f64>>,
    handed_out: u64,
}

impl<'a> Round<'a> {
    pub fn new(
        problem: &'a Problem,
        history: &'a History,
        memory: &'a mut Memory,
        call: &'a Call<'a>,
    ) -> Self {
        let stream = call.serial.wrapping_mul(0x9E37_79B9_7F4A_7C15)
            ^ call.attempt.wrapping_mul(0xC2B2_AE3D_27D4_EB4F);
        let pending =
            call.also_pending.iter().rev().chain(history.pending().map(|(point, _)| point));
        let pending = pending.take(History::MOST_PENDING);
        Self {
            problem,
            memory,
            call,
            rng: Rng::seed_from_u64(problem.seed ^ stream),
            taken: Taken { history, planned: call.also_pending.iter().cloned().collect() },
            outlook: None,
            awaited: pending.map(|point| features_of(problem.space(), point)).collect(),
            handed_out: 0,
        }
    }

    pub fn serve(&mut self, ask: &Ask) -> Result<Vec<Suggestion>, Invalid> {
        let space = self.problem.space();
        let plan = self.problem.plan_for(&ask.strategy)?;
        if self.taken.history.finished().len() > Plan::EXACT_LIMIT
            && plan.capacity == Plan::EXACT_LIMIT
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
        let mut search = Search::default();
        (0..count).map_while(|_| self.next(plan, &mut choices, &mut search)).collect()
    }

    fn next(
        &mut self,
        plan: &Plan,
        choices: &mut Choices,
        search: &mut Search,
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
        search: &mut Search,
    ) -> Option<Suggestion> {
        let mut proposal = self.propose(plan, choices, search);
        // The search can miss the last free points of a large grid.
        if proposal == Err(Source::Fallback)
            && !(self.call.out_of_time)()
            && choices.list_the_rest(&self.taken)
        {
            *search = Search::default();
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
        let outlook = self.outlook.as_ref().filter(|_| source == Source::Model);
        let predictions = outlook.map_or_else(Vec::new, |outlook| outlook.predict(&features));
        Some(Suggestion { point, source, predictions })
    }

    /// The model's choice, or what a point that is chosen without it should be called.
    fn propose(
        &mut self,
        plan: &Plan,
        choices: &Choices,
        search: &mut Search,
    ) -> Result<Point, Source> {
        let (history, wanted) = (self.taken.history, plan.initial_trials.value);
        // Pending points count towards the design, but a model needs some results as well.
        if self.taken.len() < wanted || history.finished().len() < (wanted / 2).max(2) {
            return Err(Source::Initial);
        }
        if (self.call.out_of_time)() {
            return Err(Source::Fallback);
        }
        let outlook = self.outlook.get_or_insert_with(|| {
            Outlook::fit_within(self.problem, history, self.memory, self.call.out_of_time)
        });
        if plan.summarizes() && (self.call.out_of_time)() {
            return Err(Source::Fallback);
        }
        if !outlook.is_informed() {
            return Err(Source::Initial);
        }
        for features in self.awaited.drain(..together::believed(plan, outlook, self.awaited.len()))
        {
            outlook.expect(features, plan.batch.value == Batch::ConstantLiar);
        }
        if !search.has_begun() {
            outlook.release();
        }
        // The best result may also lie between steps, or a measuring error beyond a bound.
        let is_legal = |id: u64| self.problem.space().is_legal(&history.finished()[&id].point);
        if choices.is_narrowed
            || outlook.is_confined()
            || outlook.has_illegal_leader()
            || !outlook.incumbent().and_then(|best| best.id).is_none_or(is_legal)
        {
            outlook.confine(|features| {
                Some(features_of(choices.space, &choices.region.snap(features, &mut self.rng)?))
            });
        }
        let scalarized = Scalarized::is_needed(outlook, plan).then(|| {
            if outlook.objectives.len() > 1 {
                self.memory.scalarized.expire();
                // New weights make the last point's scores meaningless.
                *search = Search::default();
            }
            Scalarized::draw(outlook, plan, &mut self.memory.scalarized, &mut self.rng)
                .ok_or(Source::Fallback)
        });
        let scalarized = scalarized.transpose()?;
        let spent = (self.call.issued + self.handed_out) as f64;
        let progress = self
            .problem
            .budget
            .map_or(0.0, |budget| (spent / (budget as f64 - 1.0).max(1.0)).min(1.0));
        let aim = Aim {
            outlook,
            plan,
            scalarized: scalarized.as_ref(),
            penalized: &self.awaited,
            progress,
        };
        choose(&aim, search, choices, &self.taken, &mut self.rng).ok_or(Source::Fallback)
    }
}
