//! Settling cells such as `1,234` and `45%` by what the rest of the file and the study show.

use std::cell::OnceCell;

use super::columns::Role;
use super::number::{Figure, Numeral};
use super::table::Table;
use super::text::quoted;
use crate::api::{Decimal, Percent, SheetQuery, Trial};

/// A plain number this large is no fraction, so percentages beside it are meant as points.
const NO_FRACTION: f64 = 5.0;

/// What the clear numbers of some cells show. The arrays are indexed by mark.
#[derive(Clone, Copy, Default)]
struct Habits {
    decimal: [bool; 2],
    grouping: [bool; 2],
    /// The power of ten of the finest digit.
    finest: i32,
    largest_plain: f64,
}

impl Habits {
    fn add(mut self, numeral: Numeral) -> Self {
        self.finest = self.finest.min(numeral.figure.place);
        if !numeral.is_ambiguous {
            numeral.decimal.inspect(|&mark| self.decimal[mark as usize] = true);
            numeral.grouping.inspect(|&mark| self.grouping[mark as usize] = true);
        }
        if !numeral.percent {
            self.largest_plain = self.largest_plain.max(numeral.figure.value.abs());
        }
        self
    }

    fn is_silent(&self) -> bool {
        self.decimal == [false; 2] && self.grouping == [false; 2]
    }

    /// That the other mark is decimal does not make this one separate thousands: people type their
    /// own mark into a sheet that came with the other.
    fn separates_thousands(&self, mark: Decimal) -> Option<bool> {
        let (this, other) = (mark as usize, 1 - mark as usize);
        match (self.decimal[this] || self.grouping[other], self.grouping[this]) {
            (true, false) if !self.decimal[other] => Some(false),
            (false, true) => Some(true),
            _ => None,
        }
    }
}

/// The evidence is gathered only when a cell needs it.
pub struct Notation<'a> {
    table: &'a Table,
    options: SheetQuery,
    /// Some of the study's results so far.
    earlier: &'a [Trial],
    by_column: Vec<OnceCell<Habits>>,
    of_file: OnceCell<Habits>,
}

impl<'a> Notation<'a> {
    pub fn new(table: &'a Table, options: SheetQuery, earlier: &'a [Trial]) -> Self {
        let by_column = vec![OnceCell::new(); table.columns.len()];
        Self { table, options, earlier, by_column, of_file: OnceCell::new() }
    }

    fn numerals(&self, column: usize) -> impl Iterator<Item = Numeral> {
        let column = &self.table.columns[column];
        let rows = if column.is_numeric { &self.table.rows[..] } else { &[] };
        rows.iter().filter_map(|row| column.numeral(row))
    }

    fn column(&self, column: usize) -> &Habits {
        self.by_column[column].get_or_init(|| {
            let mut habits = self.numerals(column).fold(Habits::default(), Habits::add);
            if let Role::Metric(name) | Role::Stderr(name) = &self.table.columns[column].role {
                let told = self.earlier.iter().filter_map(|trial| trial.values.get(name));
                habits.largest_plain = told.fold(habits.largest_plain, |a, b| a.max(b.abs()));
            }
            habits
        })
    }

    fn file(&self) -> &Habits {
        let numerals = || (0..self.by_column.len()).flat_map(|column| self.numerals(column));
        self.of_file.get_or_init(|| numerals().fold(Habits::default(), Habits::add))
    }

    /// Whether another cell of the column has a finer digit.
    pub fn shows_finer(&self, column: usize, figure: Figure) -> bool {
        self.column(column).finest < figure.place
    }

    /// The one number that a cell stands for, or why there are two. `bounds` are a parameter's.
    pub fn settle(
        &self,
        column: usize,
        cell: &str,
        numeral: Numeral,
        bounds: Option<(f64, f64)>,
    ) -> Result<Figure, String> {
        let choose = |verdict: Option<bool>, figure: Figure, places: i32, cure: &str| {
            if verdict == Some(false) {
                return Ok(figure);
            }
            let shifted = figure.shifted(places);
            match verdict.or_else(|| is_second(bounds?, figure.value, shifted.value)) {
                Some(is_shifted) => Ok(if is_shifted { shifted } else { figure }),
                None => Err(format!(
                    "{} is ambiguous: it may be {} or {}; {cure}",
                    quoted(cell),
                    figure.value,
                    shifted.value
                )),
            }
        };
        let mut figure = numeral.figure;
        if let Some(mark) = numeral.decimal.filter(|_| numeral.is_ambiguous) {
            let cure = "name the file's decimal mark with ?decimal=point or ?decimal=comma, or \
                        retype the cell without a thousands separator or with one more decimal";
            figure = choose(self.separates_thousands(column, mark), figure, 3, cure)?;
        }
        if numeral.percent {
            let cure = "remove the percent signs, or add ?percent=points or ?percent=fraction";
            figure = choose(self.is_fraction(column, figure), figure, -2, cure)?;
        }
        Ok(figure)
    }

    fn separates_thousands(&self, column: usize, mark: Decimal) -> Option<bool> {
        if let Some(decimal) = self.options.decimal {
            return Some(mark != decimal);
        }
        let habits = Some(self.column(column)).filter(|habits| !habits.is_silent());
        let habits = habits.unwrap_or_else(|| self.file());
        match (habits.is_silent(), self.table.separator, mark) {
            (true, b',', Decimal::Point) | (true, b';', Decimal::Comma) => Some(false),
            _ => habits.separates_thousands(mark),
        }
    }

    fn is_fraction(&self, column: usize, figure: Figure) -> Option<bool> {
        if let Some(percent) = self.options.percent {
            return Some(percent == Percent::Fraction);
        }
        let is_points = figure.value == 0.0
            || self.table.columns[column].is_in_percent
            || self.column(column).largest_plain >= NO_FRACTION;
        is_points.then_some(false)
    }
}

/// Picks the reading within the bounds, if the other is too far out to be a run beyond them.
fn is_second((min, max): (f64, f64), first: f64, second: f64) -> Option<bool> {
    let is_within = |value: f64| (min..=max).contains(&value);
    let is_far = |value: f64| {
        value.abs() > 3.0 * max.abs().max(min.abs()) || (min > 0.0 && value < min / 3.0)
    };
    match () {
        () if is_within(first) && is_far(second) => Some(false),
        () if is_within(second) && is_far(first) => Some(true),
        () => None,
    }
}
