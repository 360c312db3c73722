//! The ways in which one cell can be read as a number.

use std::borrow::Cow;

use crate::api::Decimal;

/// A spreadsheet shows a number in no fewer digits, unless someone formats it.
pub const FEWEST_DIGITS: i32 = 3;

/// A number, and how finely it was printed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Figure {
    pub value: f64,
    /// The power of ten of its last digit.
    pub place: i32,
}

impl Figure {
    /// Moves the decimal point in the text, since 12.3 / 100 is not the double nearest to 0.123.
    pub fn shifted(self, places: i32) -> Self {
        let text = format!("{}e{places}", self.value);
        Self { value: text.parse().unwrap_or(self.value), place: self.place + places }
    }

    /// Whether `exact` prints as this. Spreadsheets also drop all digits after the fifteenth.
    pub fn is_rounding_of(self, exact: f64) -> bool {
        (self.value - exact).abs() <= 0.5 * 10f64.powi(self.place) + 1e-14 * exact.abs()
    }

    /// How many significant digits it shows.
    pub fn digits(self) -> i32 {
        if self.value == 0.0 { 0 } else { leading_place(self.value) - self.place + 1 }
    }

    /// The coarsest figure that a spreadsheet may have made of a measurement, and saved as `value`.
    pub fn coarsest(value: f64) -> Self {
        let text = format!("{value:e}");
        let digits =
            text.bytes().take_while(|byte| *byte != b'e').filter(u8::is_ascii_digit).count();
        let digits = (digits as i32).max(FEWEST_DIGITS);
        Self {
            value,
            place: if value == 0.0 { i32::MIN } else { leading_place(value) + 1 - digits },
        }
    }
}

/// The power of ten of a number's first digit.
pub fn leading_place(value: f64) -> i32 {
    (value.abs() * (1.0 + 1e-14)).log10().floor().max(-400.0) as i32
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Numeral {
    pub figure: Figure,
    /// The marks before the fraction and between the thousands in that reading.
    pub decimal: Option<Decimal>,
    pub grouping: Option<Decimal>,
    /// The decimal mark could instead separate thousands, as in `1,234`.
    pub is_ambiguous: bool,
    pub percent: bool,
    pub has_exponent: bool,
}

impl Numeral {
    /// `unit` is the one in the column's title, which may also follow the number.
    pub fn parse(cell: &str, unit: Option<&str>) -> Option<Self> {
        let unit = unit.filter(|unit| *unit != "%");
        let cell = unit.and_then(|unit| cell.strip_suffix(unit)).unwrap_or(cell);
        let text = match cell.is_ascii() {
            true => Cow::Borrowed(cell),
            false => cell.chars().map(plain).collect(),
        };
        let text = text.trim().trim_start_matches('\'');
        let (text, percent) =
            text.strip_suffix('%').map_or((text, false), |rest| (rest.trim(), true));
        let (sign, text) = text.split_at(usize::from(text.starts_with(['+', '-'])));
        let (digits, exponent) = match text.split_once(['e', 'E']) {
            Some((digits, exponent)) => (digits, Some(i32::from(exponent.parse::<i16>().ok()?))),
            None => (text, None),
        };

        let last = digits.rfind(['.', ',']);
        let point = last.filter(|&at| !digits[..at].contains(&digits[at..=at]));
        let (whole, fraction) = point.map_or((digits, ""), |at| (&digits[..at], &digits[at + 1..]));
        let separator = whole.chars().find(|letter| !letter.is_ascii_digit());
        if !is_digits(fraction)
            || whole.len() + fraction.len() == 0
            || separator.is_some_and(|separator| !is_grouped(whole, separator))
        {
            return None;
        }
        let decimal = point.and_then(|at| mark(digits[at..].chars().next()?));
        let value: f64 = match separator.is_none() && decimal != Some(Decimal::Comma) {
            true => text.parse().ok()?,
            false => {
                let whole = whole.replace(|letter: char| !letter.is_ascii_digit(), "");
                format!("{whole}.{fraction}e{}", exponent.unwrap_or(0)).parse().ok()?
            }
        };
        let place = exponent.unwrap_or(0) - i32::try_from(fraction.len()).ok()?;
        value.is_finite().then_some(Self {
            figure: Figure { value: if sign == "-" { -value } else { value }, place },
            decimal,
            grouping: separator.and_then(mark),
            is_ambiguous: exponent.is_none() && fraction.len() == 3 && leads_groups(whole),
            percent,
            has_exponent: exponent.is_some(),
        })
    }

    /// Every number that it may stand for.
    pub fn readings(self) -> impl Iterator<Item = Figure> {
        let shifts = [(0, true), (3, self.is_ambiguous), (-2, self.percent)];
        shifts.into_iter().filter(|(_, possible)| *possible).map(move |(places, _)| match places {
            0 => self.figure,
            _ => self.figure.shifted(places),
        })
    }
}

/// Not Unicode's compatibility forms, which would make 102 of 10².
fn plain(letter: char) -> char {
    match letter {
        '−' | '–' | '‐' | '‑' => '-',
        '’' => '\'',
        '！'..='～' => char::from_u32(letter as u32 - 0xFEE0).unwrap_or(letter),
        _ if letter.is_whitespace() => ' ',
        _ => letter,
    }
}

fn mark(letter: char) -> Option<Decimal> {
    match letter {
        '.' => Some(Decimal::Point),
        ',' => Some(Decimal::Comma),
        _ => None,
    }
}

pub fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn leads_groups(digits: &str) -> bool {
    (1..=3).contains(&digits.len()) && is_digits(digits) && !digits.starts_with('0')
}

fn is_grouped(whole: &str, separator: char) -> bool {
    let mut groups = whole.split(separator);
    matches!(separator, '.' | ',' | ' ' | '\'')
        && groups.next().is_some_and(leads_groups)
        && groups.all(|group| group.len() == 3 && is_digits(group))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn readings(cell: &str) -> Vec<f64> {
        let numeral = Numeral::parse(cell, Some("h"));
        numeral.into_iter().flat_map(Numeral::readings).map(|figure| figure.value).collect()
    }

    #[test]
    fn a_clear_number_has_one_reading() {
        let cells = ["1234.5", "1234,5", "1,234.5", "1.234,5", "1\u{202f}234,5", "1’234.5"];
        for cell in cells.into_iter().chain(["+1.2345e3", "1,2345E+03", "１２３４．５", "1234.5 h"])
        {
            assert_eq!(readings(cell), [1234.5], "{cell}");
        }
        assert_eq!(readings("−0,125"), [-0.125]);
        assert_eq!(readings("1.234.567"), [1234567.0]);
        assert_eq!(readings("1 234,567"), [1234.567]);
        assert_eq!(readings(",5"), [0.5]);
    }

    #[test]
    fn an_ambiguous_number_has_two() {
        assert_eq!(readings("1,234"), [1.234, 1234.0]);
        assert_eq!(readings("-12.005"), [-12.005, -12005.0]);
        assert_eq!(readings("12.3 %"), [12.3, 0.123]);
    }

    #[test]
    fn other_text_has_none() {
        let dates = ["1.5.2024", "2024-01-05", "01. Mai", "1/2", "12:30"];
        let others =
            ["", "-", ".", "e5", "1e", "1e999", "<0.1", "10²", "5 min", "1 2", "(3)", "--1"];
        for cell in dates.into_iter().chain(others).chain(["1,23,4", "1.2,3", "1,234.5.6", "inf"]) {
            assert_eq!(readings(cell), [0.0; 0], "{cell}");
        }
    }

    #[test]
    fn rounding_goes_by_the_last_digit() {
        let rounds = |cell, exact| Numeral::parse(cell, None).unwrap().figure.is_rounding_of(exact);
        assert!(rounds("0.13", 0.125) && rounds("0.12", 0.125) && rounds("1.23E-05", 1.2345e-5));
        assert!(rounds("0.123456789012345", 0.123_456_789_012_345_9));
        assert!(!rounds("0.130", 0.125) && !rounds("1.24E-05", 1.2345e-5));
    }
}
