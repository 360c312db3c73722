//! Text in cells: keeping it from running as a formula, and the words that people type.

use unicode_normalization::UnicodeNormalization;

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

/// Whether a keyword opens a row of statistics under a table.
pub fn is_summary(word: &str) -> bool {
    matches!(word, "total" | "totals" | "subtotal" | "grandtotal" | "sum" | "mean" | "average")
        || matches!(word, "avg" | "median" | "stdev" | "summe" | "mittelwert" | "moyenne")
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
