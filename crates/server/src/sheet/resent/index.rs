//! The rows of a file by their content, so that each trial finds its equals without a search.
//!
//! A spreadsheet may have rounded the file. So each column's distinct values get codes, and a trial's
//! value takes the code of the one that it equals or rounds to.

use std::collections::HashMap;

use asktell_core::Settings;
use serde_json::Value;

use super::has_other_notes;
use crate::api::{Observation, State, Trial, Values};
use crate::engine::CompiledStudy;
use crate::sheet::number::{Figure, Numeral};
use crate::sheet::text::is_respelling;

/// Among equal rows, how many are looked at for the one with a trial's own notes.
const LOOKAHEAD: usize = 16;

type Code = usize;
const ABSENT: Code = Code::MAX;

/// The distinct values of one column.
#[derive(Default)]
struct Codes<'a> {
    /// Rising.
    numbers: Vec<f64>,
    others: HashMap<&'a Value, Code>,
}

impl<'a> Codes<'a> {
    fn new(numbers: impl Iterator<Item = f64>, others: impl Iterator<Item = &'a Value>) -> Self {
        let mut codes = Self {
            numbers: numbers.filter(|number| number.is_finite()).collect(),
            ..Self::default()
        };
        codes.numbers.sort_unstable_by(f64::total_cmp);
        codes.numbers.dedup();
        for value in others {
            let next = codes.numbers.len() + codes.others.len();
            codes.others.entry(value).or_insert(next);
        }
        codes
    }

    fn of_number(&self, exact: f64) -> Option<Code> {
        let above = self.numbers.partition_point(|number| *number < exact);
        if self.numbers.get(above) == Some(&exact) {
            return Some(above);
        }
        let gap = |code: &Code| (self.numbers[*code] - exact).abs();
        let near = (above.saturating_sub(1)..self.numbers.len().min(above + 1))
            .filter(|code| gap(code) <= 0.01 * exact.abs());
        near.filter(|&code| Figure::coarsest(self.numbers[code]).is_rounding_of(exact))
            .min_by(|a, b| gap(a).total_cmp(&gap(b)))
    }

    fn of(&self, value: Option<&Value>) -> Option<Code> {
        let Some(value) = value else { return Some(ABSENT) };
        value
            .as_f64()
            .map_or_else(|| self.others.get(value).copied(), |number| self.of_number(number))
    }
}

/// What a row and a trial with the same parameters must share to be compared.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Mark {
    Value {
        metric: usize,
        code: Code,
    },
    /// Where there is no number.
    State(&'static str),
}

/// Rows with one mark. Those before `next` are taken.
#[derive(Default)]
struct Bucket {
    rows: Vec<usize>,
    next: usize,
}

/// A trial that may equal some rows, as it is or as it was before a correction.
pub struct Twin {
    pub trial: Trial,
    /// A bucket, and the trial's codes by metric: `None` for a value that no row has.
    versions: Vec<(usize, Vec<Option<Code>>)>,
}

pub struct Index<'a> {
    observations: &'a [Observation],
    parameters: Vec<(&'a str, Codes<'a>)>,
    metrics: Vec<(&'a str, Codes<'a>)>,
    recipes: HashMap<Vec<Code>, usize>,
    by_mark: HashMap<(usize, Mark), usize>,
    buckets: Vec<Bucket>,
    /// By recipe and the number that the key spells.
    by_key: HashMap<(usize, u64), usize>,
    is_taken: Vec<bool>,
}

impl<'a> Index<'a> {
    /// `rows` are positions among the observations.
    pub fn new(
        compiled: &'a CompiledStudy,
        observations: &'a [Observation],
        rows: &[usize],
    ) -> Self {
        let told = || rows.iter().map(|&row| &observations[row]);
        let parameter = |name: &'a str| {
            let values = || told().filter_map(|told| told.parameters.get(name));
            (
                name,
                Codes::new(
                    values().filter_map(Value::as_f64),
                    values().filter(|value| !value.is_number()),
                ),
            )
        };
        let metric = |name: &'a String| {
            (
                name.as_str(),
                Codes::new(
                    told().filter_map(|told| Some(told.values.get(name)?.0)),
                    std::iter::empty(),
                ),
            )
        };
        let mut index = Self {
            observations,
            parameters: compiled.problem.space().names().map(parameter).collect(),
            metrics: compiled.problem.metrics().iter().map(metric).collect(),
            recipes: HashMap::new(),
            by_mark: HashMap::new(),
            buckets: Vec::new(),
            by_key: HashMap::new(),
            is_taken: vec![false; observations.len()],
        };
        rows.iter().for_each(|&row| index.add(row));
        index
    }

    pub fn told(&self, row: usize) -> &'a Observation {
        &self.observations[row]
    }

    fn add(&mut self, row: usize) {
        let told = self.told(row);
        let Some(codes) = self.codes(&told.parameters) else { return };
        let next = self.recipes.len();
        let recipe = *self.recipes.entry(codes).or_insert(next);
        let marks = marks(&self.results(row), told.state.map_or(State::Failed, State::from));
        for mark in marks {
            let bucket = *self.by_mark.entry((recipe, mark)).or_insert_with(|| {
                self.buckets.push(Bucket::default());
                self.buckets.len() - 1
            });
            self.buckets[bucket].rows.push(row);
        }
        if let Some(number) = told.key.as_deref().and_then(as_number) {
            self.by_key.insert((recipe, number), row);
        }
    }

    fn codes(&self, settings: &Settings) -> Option<Vec<Code>> {
        self.parameters.iter().map(|(name, codes)| codes.of(settings.get(*name))).collect()
    }

    /// The same number for all that have a row's parameters.
    pub fn recipe(&self, settings: &Settings) -> Option<usize> {
        self.recipes.get(&self.codes(settings)?).copied()
    }

    /// The recipe of a row that has no key, and that no trial has claimed.
    pub fn recipe_of_new(&self, row: usize) -> Option<usize> {
        let told = Some(self.told(row)).filter(|told| told.key.is_none() && !self.is_taken[row])?;
        self.recipe(&told.parameters)
    }

    /// Whether the file also has rows that name their trials, as a worksheet has.
    pub fn has_named_rows(&self, unplaced: &[usize]) -> bool {
        self.observations.len() > unplaced.len()
    }

    fn results(&self, row: usize) -> Vec<Option<Code>> {
        let code = |(name, codes): &(&str, Codes)| {
            self.told(row).values.get(*name).and_then(|told| codes.of_number(told.0))
        };
        self.metrics.iter().map(|metric| code(metric).or(Some(ABSENT))).collect()
    }

    /// The row with a trial's parameters whose key is the same number, as `12` is for `0012`.
    pub fn claim_by_key(&mut self, trial: &Trial) -> Option<usize> {
        let number = as_number(trial.key.as_deref()?)?;
        let mut recipes = [&trial.parameters].into_iter().chain(trial.earlier_parameters());
        let row = recipes
            .find_map(|settings| self.by_key.get(&(self.recipe(settings)?, number)).copied())?;
        (!std::mem::replace(&mut self.is_taken[row], true)).then_some(row)
    }

    /// `recipe` is that of its present parameters.
    pub fn twin(&self, trial: Trial, recipe: Option<usize>) -> Option<Twin> {
        let version = |recipe: Option<usize>, values: &Values, state| {
            let recipe = recipe?;
            let code = |(name, codes): &(&str, Codes)| {
                values.get(*name).map_or(Some(ABSENT), |&value| codes.of_number(value))
            };
            let results: Vec<_> = self.metrics.iter().map(code).collect();
            // A row may lack any of the trial's metrics, so it may be under any of its marks.
            let buckets = marks(&results, state)
                .into_iter()
                .filter_map(|mark| self.by_mark.get(&(recipe, mark)));
            let mut buckets: Vec<_> = buckets.map(|&bucket| (bucket, results.clone())).collect();
            buckets.sort_by_key(|(bucket, _)| self.buckets[*bucket].rows.len());
            Some(buckets)
        };
        let earlier = trial
            .history
            .iter()
            .filter_map(|old| version(self.recipe(&old.parameters), &old.values, old.state));
        let versions: Vec<_> = version(recipe, &trial.values, trial.state)
            .into_iter()
            .chain(earlier)
            .flatten()
            .collect();
        (!versions.is_empty()).then_some(Twin { trial, versions })
    }

    /// A row for each of the trials, or none at all.
    pub fn claim_all(&mut self, twins: &[Twin]) -> Option<Vec<usize>> {
        let buckets = twins.iter().flat_map(|twin| &twin.versions);
        let before: Vec<_> =
            buckets.map(|(bucket, _)| (*bucket, self.buckets[*bucket].next)).collect();
        // Keys may have been added to a file since, or taken out.
        let claim = |twin| self.claim(twin, |told| told.key.is_none() || twin.trial.key.is_none());
        let rows: Vec<_> = twins.iter().map_while(claim).collect();
        if rows.len() == twins.len() {
            return Some(rows);
        }
        rows.into_iter().for_each(|row| self.is_taken[row] = false);
        before.into_iter().for_each(|(bucket, next)| self.buckets[bucket].next = next);
        None
    }

    /// A row for a trial on its own. A key says that a row is new.
    pub fn claim_stray(&mut self, twin: &Twin) -> Option<usize> {
        self.claim(twin, |told| told.key.is_none())
    }

    fn claim(&mut self, twin: &Twin, is_unnamed: impl Fn(&Observation) -> bool) -> Option<usize> {
        let keys_fit = |told: &Observation| {
            let keys = twin.trial.key.as_deref().zip(told.key.as_deref());
            is_unnamed(told) || keys.is_some_and(|(old, new)| is_respelling(old, new))
        };
        for (bucket, held) in &twin.versions {
            let Bucket { rows, next } = &mut self.buckets[*bucket];
            *next += rows[*next..].iter().take_while(|&&row| self.is_taken[row]).count();
            let Bucket { rows, next } = &self.buckets[*bucket];
            let agree = |(told, held): (&Option<Code>, &Option<Code>)| {
                told == held || [told, held].contains(&&Some(ABSENT))
            };
            let is_equal = |row: &usize| {
                keys_fit(self.told(*row)) && self.results(*row).iter().zip(held).all(agree)
            };
            let free = rows[*next..].iter().copied().filter(|&row| !self.is_taken[row]);
            let mut equal =
                free.take(LOOKAHEAD * LOOKAHEAD).filter(is_equal).take(LOOKAHEAD).peekable();
            let first = equal.peek().copied();
            if let Some(row) =
                equal.find(|&row| !has_other_notes(self.told(row), &twin.trial)).or(first)
            {
                self.is_taken[row] = true;
                return Some(row);
            }
        }
        None
    }
}

fn marks(results: &[Option<Code>], state: State) -> Vec<Mark> {
    if results.iter().all(|code| *code == Some(ABSENT)) {
        return vec![Mark::State(state.name())];
    }
    let coded = results.iter().enumerate().filter_map(|(metric, code)| Some((metric, (*code)?)));
    coded
        .filter(|(_, code)| *code != ABSENT)
        .map(|(metric, code)| Mark::Value { metric, code })
        .collect()
}

fn as_number(key: &str) -> Option<u64> {
    // Beyond fifteen digits, two keys may be one number.
    let figure = Numeral::parse(key, None)?.figure;
    (figure.digits() <= 15).then(|| figure.value.to_bits())
}
