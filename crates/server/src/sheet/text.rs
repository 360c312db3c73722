//! Text in cells: keeping it from running as a formula, and the words that people type.

use unicode_normalization::UnicodeNormalization;

use super::number::Numeral;
use crate::api::Ending;

/// Spaces of any width, and the invisible marks that come with pasted text.
fn is_space(letter: char) -> bool {
    letter.is_whitespace() || matches!(letter, '\0' | '\u{200b}'..='\u{200f}' | '\u{feff}')
}

pub fn trim(cell: &str) -> &str {
    cell.trim_matches(is_space)
}

/// Whether text is written behind an apostrophe: a spreadsheet would run it, or [`unguard`] change it.
pub fn needs_guard(text: &str) -> bool {
    text.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠', '\'']) || trim(text) != text
}

/// The text that a cell stands for.
pub fn unguard(cell: &str) -> &str {
    if let [b'0'..=b'9', .., b'0'..=b'9'] | [] = cell.as_bytes() {
        return cell;
    }
    let guarded = cell.trim_start_matches(is_space).strip_prefix('\'');
    guarded.filter(|text| needs_guard(text)).unwrap_or_else(|| trim(cell))
}

/// What is left of a name when case, spacing and the form of its letters do not count.
pub fn fold(text: &str) -> String {
    let counts = |letter: &char| !is_space(*letter) && *letter != '_';
    if text.is_ascii() {
        return text.chars().filter(counts).map(|letter| letter.to_ascii_lowercase()).collect();
    }
    // By way of upper case, so that `ß` is `SS`.
    text.nfkc().filter(counts).flat_map(char::to_uppercase).flat_map(char::to_lowercase).collect()
}

/// A short cell as a keyword. Longer text gives one that matches nothing.
pub fn keyword(cell: &str) -> String {
    fold(&cell[..cell.floor_char_boundary(64)]).trim_end_matches(['.', ':', '!']).to_owned()
}

/// A cell in quotes, cut short for a message.
pub fn quoted(cell: &str) -> String {
    let start = &cell[..cell.floor_char_boundary(60)];
    format!("{start:?}{}", if start.len() < cell.len() { "…" } else { "" })
}

/// Whether a keyword says that there is no value, or is a spreadsheet's error such as `#DIV/0!`.
pub fn is_no_value(word: &str) -> bool {
    let is_error = word.strip_prefix('#').is_some_and(|rest| rest.starts_with(char::is_alphabetic));
    is_error
        || matches!(word, "" | "-" | "--" | "–" | "—" | "?" | "na" | "n/a" | "n.a" | "<na>")
        || matches!(word, "null" | "none" | "tbd" | "pending")
}

/// Spreadsheets write booleans in their own language.
pub fn boolean(word: &str) -> Option<bool> {
    match word {
        "true" | "yes" | "wahr" | "vrai" | "verdadero" | "verdadeiro" | "vero" | "waar" => {
            Some(true)
        }
        "false" | "no" | "falsch" | "faux" | "falso" | "onwaar" => Some(false),
        _ => None,
    }
}

pub fn ending(word: &str) -> Option<Ending> {
    match word {
        "completed" | "complete" | "done" | "ok" => Some(Ending::Completed),
        "failed" | "fail" => Some(Ending::Failed),
        "stopped" => Some(Ending::Stopped),
        "abandoned" => Some(Ending::Abandoned),
        _ => None,
    }
}

/// Whether a keyword marks a row of statistics even if its numbers are out of date.
pub fn is_summary(word: &str) -> bool {
    matches!(word, "total" | "totals" | "subtotal" | "grandtotal" | "sum" | "mean" | "average")
        || matches!(word, "avg" | "median" | "stdev" | "summe" | "mittelwert" | "moyenne")
}

/// What labels of one series have in common: `S12` and `S7`, or `A` and `B`.
pub fn pattern(cell: &str) -> String {
    let mut pattern = String::new();
    for letter in cell.chars().take(64) {
        match letter {
            '0'..='9' if pattern.ends_with('0') => {}
            '0'..='9' => pattern.push('0'),
            _ => pattern.push(letter),
        }
    }
    match pattern.trim_end_matches('0').as_bytes() {
        [b'A'..=b'Z'] => pattern.replace_range(..1, "A"),
        [b'a'..=b'z'] => pattern.replace_range(..1, "a"),
        _ => {}
    }
    pattern
}

/// Whether a spreadsheet may have saved `old` as `new`: `0012` as `12`, or `1-2` as a date.
pub fn is_respelling(old: &str, new: &str) -> bool {
    if let (Some(old), Some(new)) = (Numeral::parse(old, None), Numeral::parse(new, None)) {
        let (old, figure) = (old.figure.value, new.figure);
        return old == figure.value || (new.has_exponent && figure.is_rounding_of(old));
    }
    let is_date = |text: &str| {
        let parts: Vec<_> =
            text.split(['-', '/', '.', ' ', ':']).filter(|part| !part.is_empty()).collect();
        let is_number =
            |part: &&str| part.len() <= 4 && part.bytes().all(|byte| byte.is_ascii_digit());
        let numbers = parts.iter().copied().filter(is_number).count();
        let is_month =
            |part: &&str| part.chars().count() == 3 && part.chars().all(char::is_alphabetic);
        numbers > 0
            && parts.len() > 1
            && numbers + usize::from(parts.iter().any(is_month)) == parts.len()
    };
    let shape = |text: &str| pattern(text).replace(char::is_alphabetic, "");
    let is_flag = boolean(&keyword(old)).is_some_and(|flag| boolean(&keyword(new)) == Some(flag));
    old == new
        || is_flag
        || (is_date(new) && old.contains(char::is_numeric) && shape(old) != shape(new))
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
