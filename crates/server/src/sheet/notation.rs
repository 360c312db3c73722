//! Settling cells such as `1,234` and `45%` by what the rest of the file and the study show.
//!
//! Where two kinds of evidence disagree, neither wins.

use std::cell::OnceCell;

use super::columns::Role;
use super::number::{Figure, Numeral, leading_place};
use super::table::Table;
use super::text::quoted;
use crate::api::{Decimal, Percent, SheetQuery, Trial};

/// A plain number this large is no fraction, so percentages beside it are meant as points.
const NO_FRACTION: f64 = 5.0;
/// Plain numbers that all stay below this may well be fractions, whatever their title says.
const LIKELY_FRACTION: f64 = 1.5;
/// A reading is out of place unless it is this many times nearer to a known number than the other.
const NEARER: f64 = 3.0;

/// What the clear numbers of some cells show. The arrays are indexed by mark.
#[derive(Clone, Copy, Default)]
struct Habits {
    count: usize,
    decimal: [bool; 2],
    grouping: [bool; 2],
    /// The power of ten of the finest digit.
    finest: i32,
    most_digits: i32,
}

impl Habits {
    fn add(mut self, numeral: Numeral) -> Self {
        self.count += 1;
        if !numeral.has_exponent {
            self.finest = self.finest.min(numeral.figure.place);
        }
        self.most_digits = self.most_digits.max(numeral.figure.digits());
        if !numeral.is_ambiguous {
            numeral.decimal.inspect(|&mark| self.decimal[mark as usize] = true);
            numeral.grouping.inspect(|&mark| self.grouping[mark as usize] = true);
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

/// What a parameter's definition says of its numbers.
#[derive(Clone, Copy)]
pub struct Extent {
    pub min: f64,
    pub max: f64,
    pub is_whole: bool,
}

impl Extent {
    /// Picks the reading that fits, if the other is too far off to be a run beyond the bounds.
    fn is_second(self, first: f64, second: f64) -> Option<bool> {
        let Self { min, max, is_whole } = self;
        let is_within = |value: f64| (min..=max).contains(&value);
        let is_far = |value: f64| {
            value.abs() > 3.0 * max.abs().max(min.abs())
                || (min > 0.0 && value < min / 3.0)
                || (is_whole && value.fract() != 0.0)
        };
        let fits = |value, other| is_within(value) && !is_far(value) && is_far(other);
        fits(second, first).then_some(true).or(fits(first, second).then_some(false))
    }
}

/// The evidence is gathered only when a cell needs it.
pub struct Notation<'a> {
    table: &'a Table,
    options: SheetQuery,
    /// Some of the study's results so far.
    earlier: &'a [Trial],
    by_column: Vec<OnceCell<Habits>>,
    /// The sizes of each column's clear numbers and earlier results, rising, without 0.
    sizes: Vec<OnceCell<Vec<f64>>>,
    of_file: OnceCell<Habits>,
}

impl<'a> Notation<'a> {
    pub fn new(table: &'a Table, options: SheetQuery, earlier: &'a [Trial]) -> Self {
        let width = table.columns.len();
        let (by_column, sizes) = (vec![OnceCell::new(); width], vec![OnceCell::new(); width]);
        Self { table, options, earlier, by_column, sizes, of_file: OnceCell::new() }
    }

    /// Whether the study's results so far could help to read this table.
    pub fn needs_earlier(table: &Table) -> bool {
        let is_metric = |role: &Role| matches!(role, Role::Metric(_) | Role::Stderr(_));
        let metrics = table.columns.iter().filter(|column| is_metric(&column.role));
        let mut numerals =
            metrics.flat_map(|column| table.rows.iter().filter_map(|row| column.numeral(row)));
        numerals.any(|numeral| numeral.percent || numeral.is_ambiguous)
    }

    fn numerals(&self, column: usize) -> impl Iterator<Item = Numeral> {
        let column = &self.table.columns[column];
        let rows = if column.is_numeric { &self.table.rows[..] } else { &[] };
        rows.iter().filter_map(|row| column.numeral(row))
    }

    fn column(&self, column: usize) -> &Habits {
        self.by_column[column]
            .get_or_init(|| self.numerals(column).fold(Habits::default(), Habits::add))
    }

    fn sizes(&self, column: usize) -> &[f64] {
        self.sizes[column].get_or_init(|| {
            let clear =
                self.numerals(column).filter(|numeral| !numeral.percent && !numeral.is_ambiguous);
            let mut sizes: Vec<_> = clear.map(|numeral| numeral.figure.value.abs()).collect();
            if let Role::Metric(name) | Role::Stderr(name) = &self.table.columns[column].role {
                sizes.extend(
                    self.earlier.iter().filter_map(|trial| Some(trial.values.get(name)?.abs())),
                );
            }
            sizes.retain(|size| *size > 0.0);
            sizes.sort_by(f64::total_cmp);
            sizes
        })
    }

    fn file(&self) -> &Habits {
        let numerals = || (0..self.by_column.len()).flat_map(|column| self.numerals(column));
        self.of_file.get_or_init(|| numerals().fold(Habits::default(), Habits::add))
    }

    /// Whether the column would show `exact` as `figure`, if it is rounded as a whole: to as many
    /// decimals or as many digits as its finest cell has. `None` if it has no other number to go by.
    pub fn rounds_to(&self, column: usize, exact: f64, figure: Figure) -> Option<bool> {
        let Habits { count, finest, most_digits, .. } = *self.column(column);
        let place = finest.max(leading_place(exact) + 1 - most_digits).min(figure.place);
        (count > 1).then(|| Figure { place, ..figure }.is_rounding_of(exact))
    }

    /// The one number that a cell stands for, or why there are two.
    pub fn settle(
        &self,
        column: usize,
        cell: &str,
        numeral: Numeral,
        extent: Option<Extent>,
    ) -> Result<Figure, String> {
        // `stated` is the sender's word, and `shown` what the file and the study suggest.
        let choose = |figure: Figure, places, stated, shown: &dyn Fn() -> Option<bool>, cure| {
            let shifted = figure.shifted(places);
            let fitting = extent.and_then(|extent| extent.is_second(figure.value, shifted.value));
            let verdict = Option::or_else(stated, || match (shown(), fitting) {
                (Some(shown), Some(fitting)) if shown != fitting => None,
                (shown, fitting) => shown.or(fitting),
            });
            verdict.map(|is_shifted| if is_shifted { shifted } else { figure }).ok_or_else(|| {
                let (cell, first, second) = (quoted(cell), figure.value, shifted.value);
                format!("{cell} is ambiguous: it may be {first} or {second}; {cure}")
            })
        };
        let mut figure = numeral.figure;
        if let Some(mark) = numeral.decimal.filter(|_| numeral.is_ambiguous) {
            let cure = "name the file's decimal mark with ?decimal=point or ?decimal=comma, or \
                        retype the cell without a thousands separator or with one more decimal";
            let stated = self.options.decimal.map(|decimal| mark != decimal);
            figure = choose(
                figure,
                3,
                stated,
                &|| self.separates_thousands(column, mark, numeral),
                cure,
            )?;
        }
        if numeral.percent && figure.value != 0.0 {
            let cure = "remove the percent signs, or add ?percent=points or ?percent=fraction";
            let stated = self.options.percent.map(|percent| percent == Percent::Fraction);
            figure =
                choose(figure, -2, stated, &|| self.is_in_points(column).then_some(false), cure)?;
        }
        Ok(figure)
    }

    fn separates_thousands(&self, column: usize, mark: Decimal, numeral: Numeral) -> Option<bool> {
        if !self.column(column).is_silent() {
            return self.column(column).separates_thousands(mark);
        }
        let elsewhere = match (self.file().is_silent(), self.table.separator, mark) {
            (true, b',', Decimal::Point) | (true, b';', Decimal::Comma) => Some(false),
            _ => self.file().separates_thousands(mark),
        };
        // Other columns may be text that the spreadsheet left alone, and it need not follow its
        // language in the separator. So `1.234` beside 870 and 950 stays in doubt.
        let size = numeral.figure.value.abs();
        let distances = self.distance(column, size).zip(self.distance(column, 1000.0 * size));
        elsewhere.filter(|&is_thousands| {
            numeral.percent
                || distances.is_none_or(|(small, large)| match is_thousands {
                    true => large < small,
                    false => small * NEARER < large,
                })
        })
    }

    /// The factor between `size` and the nearest that the column is known to have.
    fn distance(&self, column: usize, size: f64) -> Option<f64> {
        let sizes = self.sizes(column);
        let above = sizes.partition_point(|known| *known < size);
        let below = above.checked_sub(1).map(|below| size / sizes[below]);
        sizes.get(above).map(|known| known / size).into_iter().chain(below).reduce(f64::min)
    }

    fn is_in_points(&self, column: usize) -> bool {
        let is_titled = self.table.columns[column].is_in_percent;
        let enough = if is_titled { LIKELY_FRACTION } else { NO_FRACTION };
        self.sizes(column).last().map_or(is_titled, |largest| *largest >= enough)
    }
}
