//! Rows of statistics in a table of results, found by their numbers, whatever they are called.
//!
//! An experiment may equal a statistic too: a replicate of the best is the maximum, and a centre point
//! is the mean. So a row must also stand apart, and it is skipped only where that leaves no doubt.

mod sample;

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::columns::{Column, Role};
use super::notation::Notation;
use super::number::{Figure, Numeral};
use super::table::{Row, Table};
use super::text::{boolean, ending, fold, is_no_value, is_summary, keyword, pattern};
use crate::engine::CompiledStudy;
use sample::{STATISTICS, Sample, Statistic};

/// The most rows of statistics that are looked for at the end of a table.
const TAIL: usize = 30;
/// Rows that all comparisons together may read, which shortens each where most labels are unusual.
const EFFORT: usize = 2_000_000;
/// A match with no label to back it must be less likely than this to be chance.
const TELLING: f64 = 1e-3;

pub enum Verdict {
    Skip,
    /// It may be either, for this reason.
    Doubt(String),
}

/// Where the data is, seen from its statistics.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    Above,
    Below,
}

#[derive(Clone, Copy)]
struct Match {
    statistic: &'static Statistic,
    /// How likely an experiment is to come as close. 1 if it merely repeats numbers.
    chance: f64,
}

/// By position among the table's rows, those that are or may be statistics.
pub fn find(
    compiled: &CompiledStudy,
    table: &Table,
    notation: &Notation,
) -> BTreeMap<usize, Verdict> {
    let search = Search::new(compiled, table, notation);
    let mut order: Vec<_> = (0..table.rows.len()).collect();
    if !order.iter().any(|&at| search.may_be_statistic(at)) {
        return BTreeMap::new();
    }
    let novel_labels = search.novel_labels();
    let mut found = search.run(&order, Side::Above, novel_labels);
    order.retain(|at| !found.contains_key(at));
    order.reverse();
    found.extend(search.run(&order, Side::Below, novel_labels));
    found
}

struct Search<'a> {
    compiled: &'a CompiledStudy,
    table: &'a Table,
    notation: &'a Notation<'a>,
    /// The metrics first, each with its numbers by row. NaN is none.
    numeric: Vec<(&'a Column, OnceCell<Vec<f64>>)>,
    /// The columns in which a row's label may stand.
    textual: Vec<&'a Column>,
    /// By column, a parameter's labels, folded.
    listed: HashMap<usize, HashSet<String>>,
    id: Option<&'a Column>,
    state: Option<&'a Column>,
}

fn is_parameter(column: &Column) -> bool {
    matches!(column.role, Role::Parameter(_))
}

impl<'a> Search<'a> {
    fn new(compiled: &'a CompiledStudy, table: &'a Table, notation: &'a Notation<'a>) -> Self {
        let metrics = table.columns.iter().filter(|column| matches!(column.role, Role::Metric(_)));
        let parameters =
            table.columns.iter().filter(|column| column.is_numeric && is_parameter(column));
        let numeric = metrics.chain(parameters).map(|column| (column, OnceCell::new())).collect();
        let is_textual = |column: &&Column| {
            use Role::*;
            matches!(column.role, Trial | Parameter(_) | Key | Worker | Reason | Note(_) | Unknown)
        };
        let textual = table.columns.iter().filter(is_textual).collect();
        let labels = |column: &Column| {
            let Role::Parameter(at) = column.role else { return None };
            let values = compiled.definition.parameters[at].values.as_ref()?.iter();
            Some((column.index, values.filter_map(|value| value.as_str()).map(fold).collect()))
        };
        let listed = table.columns.iter().filter_map(labels).collect();
        let (id, state) = (table.column(&Role::Trial), table.column(&Role::State));
        Self { compiled, table, notation, numeric, textual, listed, id, state }
    }

    /// An id or a state says that a row is a trial.
    fn may_be_statistic(&self, at: usize) -> bool {
        let row = &self.table.rows[at];
        self.id.is_none_or(|column| column.numeral(row).is_none())
            && self.state.is_none_or(|column| ending(&keyword(column.cell(row))).is_none())
    }

    fn has_result(&self, at: usize) -> bool {
        let mut metrics = self.numeric.iter().take_while(|(column, _)| !is_parameter(column));
        metrics.any(|(column, _)| column.numeral(&self.table.rows[at]).is_some())
    }

    fn is_listed(&self, column: &Column, cell: &str) -> bool {
        let labels = self.listed.get(&column.index);
        labels
            .is_some_and(|labels| labels.contains(&fold(cell)) || boolean(&keyword(cell)).is_some())
    }

    /// The cells of a row that hold text other than a value, and whether they should hold a value.
    fn labels(&self, row: &'a Row) -> impl Iterator<Item = (&'a Column, bool)> {
        self.textual.iter().filter_map(move |&column| {
            let cell = column.cell(row);
            // Most cells are plain numbers, so those are told first.
            let is_value = cell.bytes().all(|byte| byte.is_ascii_digit() || b".,-".contains(&byte))
                || self.is_listed(column, cell)
                || column.numeral(row).is_some_and(|numeral| !numeral.percent || column.is_numeric);
            let is_misplaced = column.role == Role::Trial || is_parameter(column);
            (!is_value).then_some((column, is_misplaced))
        })
    }

    /// The patterns of a row's labels, by column.
    fn patterns(&self, at: usize) -> impl Iterator<Item = (usize, String)> {
        let row = &self.table.rows[at];
        self.labels(row).map(move |(column, _)| (column.index, pattern(column.cell(row))))
    }

    /// Whether a row could not be stored as an experiment anyway.
    fn lacks_a_parameter(&self, row: &Row) -> bool {
        self.textual.iter().any(|column| match column.role {
            Role::Parameter(at) if self.compiled.definition.parameters[at].when.is_none() => {
                is_no_value(&keyword(column.cell(row)))
            }
            _ => false,
        })
    }

    /// Whether each row of `order` follows a blank line. None does if most do, as some programs write.
    fn gaps(&self, order: &[usize]) -> Vec<bool> {
        let number = |at: usize| self.table.rows[at].number;
        let gaps = order.windows(2).map(|pair| number(pair[0]).abs_diff(number(pair[1])) > 1);
        let mut gaps: Vec<_> = std::iter::once(false).chain(gaps).collect();
        if 2 * gaps.iter().filter(|is_gap| **is_gap).count() > order.len() {
            gaps.fill(false);
        }
        gaps
    }

    /// How many rows have a label of a pattern that none before them has.
    fn novel_labels(&self) -> usize {
        let mut seen = HashSet::new();
        let is_novel = |&at: &usize| {
            let before = seen.len();
            seen.extend(self.patterns(at));
            seen.len() > before
        };
        (0..self.table.rows.len()).filter(is_novel).count()
    }

    /// Looks for statistics of the rows that come earlier in `order`, which are on this `side`.
    fn run(&self, order: &[usize], side: Side, novel_labels: usize) -> BTreeMap<usize, Verdict> {
        let gaps = self.gaps(order);
        // The more rows stand apart, the sooner one matches by chance. The first label is always novel.
        let tries = (novel_labels + gaps.iter().filter(|is_gap| **is_gap).count()).max(2) - 1;
        let (mut data, mut block, mut seen) = (Vec::new(), 0, HashSet::new());
        let (mut run, mut found) = (Vec::new(), BTreeMap::new());
        for (position, &at) in order.iter().enumerate() {
            let patterns: Vec<_> = self.patterns(at).collect();
            let is_labelled = patterns.iter().any(|pattern| !seen.contains(pattern));
            let (rest, is_apart) = (&order[position + 1..], is_labelled || gaps[position]);
            let is_last = side == Side::Above && rest.len() < TAIL;
            let is_named = is_labelled && self.is_named(at);
            if !is_named && !self.has_result(at) {
                continue;
            }
            if (is_apart || is_last || !run.is_empty()) && self.may_be_statistic(at) {
                let reach = if is_last { usize::MAX } else { (EFFORT / tries).max(TAIL) };
                let scopes = self.scopes(&data, block, reach);
                let matched = self.best_match(at, &scopes);
                let is_no_data = |&later: &usize| {
                    !self.has_result(later) || self.best_match(later, &scopes).is_some()
                };
                let is_telling = |Match { chance, .. }| {
                    let is_unusual = || match is_apart {
                        true => tries <= TAIL / 3 || !self.is_common(at, &data),
                        false => chance < TELLING && data.len() > 2,
                    };
                    (is_apart && chance * (tries as f64).powi(2) < 0.5)
                        || (!run.is_empty() && (is_apart || chance < TELLING))
                        || (is_last && is_unusual() && rest.iter().all(is_no_data))
                };
                let is_among_them = is_labelled && is_last && !run.is_empty();
                if is_named || is_among_them || matched.is_some_and(is_telling) {
                    run.push((at, matched));
                    continue;
                }
            }
            if gaps[position] || !run.is_empty() {
                block = data.len();
            }
            found.extend(self.judge(&std::mem::take(&mut run), side));
            data.push(at);
            seen.extend(patterns);
        }
        found.extend(self.judge(&run, side));
        found
    }

    /// What a statistic after `data` may be of: all of it, its last block, or the replicates at its end.
    fn scopes<'d>(&self, data: &'d [usize], block: usize, reach: usize) -> Vec<&'d [usize]> {
        let is_replicate = |at: &&usize| self.is_replicate(**at, data[data.len() - 1]);
        let replicates = data.iter().rev().take(reach).take_while(is_replicate).count();
        let starts = BTreeSet::from([0, block, data.len() - replicates]);
        starts
            .into_iter()
            .map(|start| &data[start..])
            .filter(|scope| scope.len() <= reach)
            .collect()
    }

    /// Whether the row opens with a word such as "Total", which needs no numbers to back it.
    fn is_named(&self, at: usize) -> bool {
        let row = &self.table.rows[at];
        self.labels(row).next().is_some_and(|(column, _)| is_summary(&keyword(column.cell(row))))
    }

    /// Whether a row's numbers have come up more than once already, as coarse numbers do.
    fn is_common(&self, at: usize, data: &[usize]) -> bool {
        let rows = &self.table.rows;
        let is_equal = |other: &&usize| {
            self.numeric
                .iter()
                .all(|(column, _)| column.cell(&rows[at]) == column.cell(&rows[**other]))
        };
        data.iter().filter(is_equal).nth(1).is_some()
    }

    fn is_replicate(&self, a: usize, b: usize) -> bool {
        let (a, b) = (&self.table.rows[a], &self.table.rows[b]);
        self.textual.iter().all(|column| !is_parameter(column) || column.cell(a) == column.cell(b))
    }

    /// The verdicts on rows that follow one another.
    fn judge(&self, run: &[(usize, Option<Match>)], side: Side) -> Vec<(usize, Verdict)> {
        let side = if side == Side::Above { "above" } else { "below" };
        let matches = || run.iter().filter_map(|(_, matched)| *matched);
        let names: HashSet<_> = matches().map(|matched| matched.statistic.name).collect();
        let is_summary_block = names.len() > 1
            && matches().map(|matched| matched.chance).product::<f64>() < TELLING / 10.0;
        let verdict = |&(at, matched): &(usize, Option<Match>)| {
            let row = &self.table.rows[at];
            let is_unfit = self.lacks_a_parameter(row)
                || self.labels(row).any(|(_, is_misplaced)| is_misplaced);
            let verdict = match matched {
                Some(_) if is_summary_block || self.is_named(at) => Verdict::Skip,
                Some(matched) if is_unfit && matched.chance < 1.0 => Verdict::Skip,
                None if is_unfit && (is_summary_block || self.is_named(at)) => Verdict::Skip,
                Some(Match { statistic, .. }) => {
                    Verdict::Doubt(format!("it equals the {} of rows {side}", statistic.name))
                }
                None if self.is_named(at) => Verdict::Doubt("its label says so".into()),
                None => Verdict::Doubt("it stands among such rows".into()),
            };
            (at, verdict)
        };
        run.iter().map(verdict).collect()
    }

    fn best_match(&self, at: usize, scopes: &[&[usize]]) -> Option<Match> {
        let matches = scopes.iter().filter_map(|scope| self.matching(&self.table.rows[at], scope));
        matches.min_by(|a, b| a.chance.total_cmp(&b.chance))
    }

    /// The first statistic of `scope` that all the row's numbers are.
    fn matching(&self, row: &Row, scope: &[usize]) -> Option<Match> {
        // A statistic names a category only if all its rows have that one.
        let is_foreign = |column: &&Column| {
            let cell = column.cell(row);
            !column.is_numeric
                && self.is_listed(column, cell)
                && scope.iter().any(|&at| column.cell(&self.table.rows[at]) != cell)
        };
        if self.textual.iter().any(is_foreign) {
            return None;
        }
        let mut left: Vec<_> =
            STATISTICS.iter().map(|statistic| Match { statistic, chance: 1.0 }).collect();
        for (column, numbers) in &self.numeric {
            let Some(numeral) = column.numeral(row) else { continue };
            let numbers = numbers.get_or_init(|| self.numbers(column));
            let known = scope.iter().map(|&at| numbers[at]).filter(|number| !number.is_nan());
            let sample = Sample::new(known.collect())?;
            let shown_as =
                |exact: f64| numeral.readings().find(|figure| figure.is_rounding_of(exact));
            // Under replicates, the recipe is often copied down.
            if is_parameter(column) && sample.range() == 0.0 && shown_as(sample.mean).is_some() {
                continue;
            }
            left.retain_mut(|Match { statistic, chance }| {
                let Some(figure) = shown_as((statistic.of)(&sample)) else { return false };
                let is_measured =
                    !is_parameter(column) || !matches!(statistic.name, "mean" | "sum" | "range");
                if is_measured && !statistic.is_picked && sample.range() > 0.0 {
                    *chance *= coincidence(figure, &sample);
                }
                true
            });
            left.first()?;
        }
        left.first().copied()
    }

    fn numbers(&self, column: &Column) -> Vec<f64> {
        let settle = |row, numeral: Numeral| {
            self.notation
                .settle(column.index, column.cell(row), numeral, None)
                .unwrap_or(numeral.figure)
                .value
        };
        let number = |row| column.numeral(row).map_or(f64::NAN, |numeral| settle(row, numeral));
        self.table.rows.iter().map(number).collect()
    }
}

/// How likely one more measurement is to print as `figure`. A handful of numbers understates the spread.
fn coincidence(figure: Figure, sample: &Sample) -> f64 {
    (10f64.powi(figure.place) / sample.range()).min(0.15)
}
