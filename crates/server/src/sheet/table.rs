//! From bytes to a header and the rows under it.

use asktell_core::did_you_mean;
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use csv::StringRecord;
use encoding_rs::Encoding;

use super::columns::{Column, Role, Titles, place};
use super::number::is_digits;
use super::text::{counted, quoted, trim, unguard};
use crate::engine::CompiledStudy;
use crate::error::{Code, Error, Result};
use crate::limits;

const SEPARATORS: [u8; 4] = *b",;\t|";
/// The header must be among this many rows that are not blank.
const PREAMBLE: usize = 200;

pub struct Row {
    /// As a spreadsheet counts, from 1.
    pub number: usize,
    pub cells: StringRecord,
}

pub struct Table {
    pub separator: u8,
    pub columns: Vec<Column>,
    /// Those under the header that are not blank.
    pub rows: Vec<Row>,
    pub warnings: Vec<String>,
}

impl Table {
    /// A byte-order mark overrides `charset`.
    pub fn read(bytes: &[u8], charset: Option<&str>, compiled: &CompiledStudy) -> Result<Self> {
        let encoding = charset
            .map_or_else(|| Some(detect(bytes)), |label| Encoding::for_label(label.as_bytes()));
        let encoding = encoding.ok_or_else(|| {
            Error::invalid("Content-Type", "the charset is unknown; use one such as windows-1252")
        })?;
        let (text, encoding, is_malformed) = encoding.decode(bytes);
        if text.bytes().filter(|byte| SEPARATORS.contains(byte)).count() > limits::SEPARATORS {
            return Err(too_large(format!("{} separators", limits::SEPARATORS)));
        }
        let titles = Titles::new(compiled);
        let headers = SEPARATORS.map(|separator| find_header(&text, separator, &titles));
        let header = headers.into_iter().flatten().rev().max_by_key(Header::merit);
        if header.is_none() && (bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\xD0\xCF"))
        {
            return Err(Error::invalid("", "this is a workbook; save its sheet as CSV"));
        }
        if text.bytes().filter(|byte| *byte == 0).count() > text.len() / 4 {
            return Err(Error::invalid(
                "",
                format!("this is not {} text; {ENCODINGS}", encoding.name()),
            ));
        }
        let separator = header.as_ref().map_or(b',', |header| header.separator);
        if is_malformed {
            check_decoded(&text, separator, encoding)?;
        }
        let header = match header {
            Some(Header { row, lacking: None, .. }) => row,
            other => return Err(no_header(&text, other, compiled)),
        };

        let columns = titles.columns(&header)?;
        let mut table = Self { separator, columns, rows: Vec::new(), warnings: Vec::new() };
        let (mut above, mut bulk) = (0, 0);
        for row in rows(&text, separator) {
            let row = row?;
            if row.number < header.number {
                table.check_title(&row)?;
                above += usize::from(!row.cells[0].starts_with("sep="));
            } else if !row.cells.iter().map(trim).eq(header.cells.iter().map(trim)) {
                table.check_width(&row)?;
                // Each filled cell becomes a JSON value under its column's title.
                let filled =
                    table.columns.iter().zip(&row.cells).filter(|(_, cell)| !cell.is_empty());
                bulk += filled.map(|(column, _)| column.title.len().max(32)).sum::<usize>();
                table.rows.push(row);
            }
            if table.rows.len() > limits::ROWS {
                return Err(too_large(format!("{} rows", limits::ROWS)));
            }
            if bulk > 32 * limits::JSON_ITEMS {
                return Err(too_large(format!(
                    "{} cells (fewer under long titles)",
                    limits::JSON_ITEMS
                )));
            }
        }
        if table.rows.is_empty() && is_one_line(&text) {
            return Err(Error::invalid("", ONE_LINE));
        }
        if !text.ends_with(['\r', '\n']) {
            table.check_end()?;
        }
        if above > 0 {
            table.warnings.push(format!("skipped {} above the header", counted(above, "row")));
        }
        table.warn_of_unknown_columns(&titles);
        Ok(table)
    }

    pub fn column(&self, role: &Role) -> Option<&Column> {
        self.columns.iter().find(|column| column.role == *role)
    }

    /// A download that broke off may end within a number. The service itself writes only whole rows.
    fn check_end(&self) -> Result<()> {
        let marked = self.column(&Role::Ticket).or(self.column(&Role::Origin));
        let (Some(marked), [.., above, last]) = (marked, &self.rows[..]) else { return Ok(()) };
        if last.cells.len() <= marked.index && above.cells.len() > marked.index {
            let message = "the file ends within this row, as if it was cut short; fetch it again, \
                           or end the row with a line break";
            return Err(Error::invalid(format!("row {}", last.number), message));
        }
        Ok(())
    }

    /// Sorting a sheet with its header puts data above it.
    fn check_title(&self, row: &Row) -> Result<()> {
        let numeric =
            self.columns.iter().filter(|column| column.is_numeric || column.role == Role::Trial);
        let filled: Vec<_> = numeric.filter(|column| !column.cell(row).is_empty()).collect();
        if filled.len() >= 2 && filled.iter().all(|column| column.numeral(row).is_some()) {
            let message = "this looks like data, but is above the header; move it or remove it";
            return Err(Error::invalid(filled[0].place(row.number), message));
        }
        Ok(())
    }

    /// A bare decimal comma in a file of commas moves every later cell to the right.
    fn check_width(&self, row: &Row) -> Result<()> {
        let width = self.columns.len();
        if row.cells.len() <= width {
            return Ok(());
        }
        let is_whole = |cell: &str| !cell.is_empty() && is_digits(cell.trim_start_matches('-'));
        let split = self.columns.iter().find(|column| {
            let next = row.cells[column.index + 1].split('.').next().unwrap_or("");
            self.separator == b','
                && column.is_numeric
                && is_whole(column.cell(row))
                && is_whole(next)
        });
        let beyond = (width..row.cells.len()).find(|&index| !trim(&row.cells[index]).is_empty());
        let at = split.map(|column| column.place(row.number));
        let Some(at) = at.or(beyond.map(|index| place(row.number, index))) else { return Ok(()) };
        let message = format!(
            "the row has {} cells and the header {width}; put a cell that holds {:?} in quotes, \
             or give the column a title",
            row.cells.len(),
            char::from(self.separator)
        );
        Err(Error::invalid(at, message))
    }

    fn warn_of_unknown_columns(&mut self, titles: &Titles) {
        let is_filled = |column: &&Column| self.rows.iter().any(|row| !column.cell(row).is_empty());
        let unknown = self.columns.iter().filter(|column| column.role == Role::Unknown);
        for column in unknown.filter(is_filled).take(limits::WARNINGS / 2) {
            let nearest = titles.nearest(&column.title, &self.columns);
            let hint = nearest.map(|name| format!(" (did you mean `{name}`?)")).unwrap_or_default();
            let title = quoted(&column.title);
            self.warnings
                .push(format!("the study has no column {title}{hint}; it is kept as metadata"));
        }
    }
}

fn detect(bytes: &[u8]) -> &'static Encoding {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    detector.guess(None, Utf8Detection::Allow)
}

/// The rows that are not blank.
fn rows(text: &str, separator: u8) -> impl Iterator<Item = Result<Row>> {
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(separator);
    let mut reader = builder.from_reader(text.as_bytes());
    let (mut number, mut cells) = (1, StringRecord::new());
    std::iter::from_fn(move || {
        loop {
            let start = reader.position().byte() as usize;
            match reader.read_record(&mut cells) {
                Ok(true) => {}
                Ok(false) => return None,
                Err(error) => return Some(Err(Error::new(Code::Unreadable, error.to_string()))),
            }
            // The reader passes over empty lines, which a spreadsheet counts.
            let source =
                text[start..reader.position().byte() as usize].trim_start_matches(['\r', '\n']);
            let gap =
                &text[start.saturating_sub(1)..reader.position().byte() as usize - source.len()];
            number += gap.len() - gap.matches("\r\n").count();
            if cells.iter().any(|cell| !trim(cell).is_empty()) {
                return Some(checked(number, &cells, source));
            }
        }
    })
}

fn checked(number: usize, cells: &StringRecord, source: &str) -> Result<Row> {
    if cells.len() > limits::COLUMNS {
        return Err(too_large(format!("{} columns (row {number})", limits::COLUMNS)));
    }
    // The reader lets a stray quote swallow the rows up to the next one.
    let mut rest = source;
    for (index, cell) in cells.iter().enumerate().filter(|(_, cell)| cell.contains(['\r', '\n'])) {
        let message = "a quote opens here and is not closed; remove it, or close it";
        let closed = rest.split_once(&format!("\"{}\"", cell.replace('"', "\"\"")));
        rest = closed.ok_or_else(|| Error::invalid(place(number, index), message))?.1;
    }
    // A clone would copy the whole buffer, which is as large as the longest row so far.
    let mut copy = StringRecord::with_capacity(cells.as_slice().len(), cells.len());
    copy.extend(cells);
    Ok(Row { number, cells: copy })
}

struct Header<'a> {
    row: Row,
    separator: u8,
    known: usize,
    lacking: Option<&'a str>,
}

impl Header<'_> {
    fn merit(&self) -> (bool, usize) {
        (self.lacking.is_none(), self.known)
    }
}

/// The first row that will do as a header, or else the one that comes closest.
fn find_header<'a>(text: &str, separator: u8, titles: &Titles<'a>) -> Option<Header<'a>> {
    let mut best: Option<Header> = None;
    for row in rows(text, separator).map_while(Result::ok).take(PREAMBLE) {
        let mut roles: Vec<_> = row.cells.iter().map(|cell| titles.role(cell)).collect();
        roles.retain(|role| *role != Role::Unknown);
        // The columns then say what is wrong with it.
        let is_ambiguous = roles.len() > 1 && roles.contains(&Role::Ambiguous);
        let lacking = titles.lacking(&roles).filter(|_| !is_ambiguous);
        if lacking.is_none() || roles.len() > best.as_ref().map_or(0, |best| best.known) {
            best = Some(Header { row, separator, known: roles.len(), lacking });
        }
        if lacking.is_none() {
            break;
        }
    }
    best
}

const ONE_LINE: &str = "the CSV is a single line, and needs a header and rows; `curl -d @FILE` \
                        removes line breaks, so use `curl --data-binary @FILE`";

fn is_one_line(text: &str) -> bool {
    !text.contains(['\r', '\n'])
}

fn no_header(text: &str, closest: Option<Header>, compiled: &CompiledStudy) -> Error {
    let needs = format!(
        "a header names `trial` or every parameter, and `state` or a metric (`{}`)",
        compiled.problem.metrics().join("`, `")
    );
    match closest {
        _ if trim(text).is_empty() => Error::invalid("", "the CSV is empty"),
        _ if is_one_line(text) => Error::invalid("", ONE_LINE),
        Some(Header { row, lacking: Some(name), .. }) => {
            let nearest = did_you_mean(name, row.cells.iter().map(unguard));
            let hint = nearest.map(|title| format!(" (the nearest title is {})", quoted(title)));
            let message =
                format!("there is no column `{name}`{}; {needs}", hint.unwrap_or_default());
            Error::invalid(format!("row {}", row.number), message)
        }
        _ => Error::invalid(
            "",
            format!("the CSV has no header in its first {PREAMBLE} rows; {needs}"),
        ),
    }
}

const ENCODINGS: &str = "save it as \"CSV UTF-8\", or name its encoding, as in \
                         `Content-Type: text/csv; charset=windows-1252`";

/// Refuses the first cell with bytes that the decoder had to replace.
fn check_decoded(text: &str, separator: u8, encoding: &'static Encoding) -> Result<()> {
    for row in rows(text, separator) {
        let row = row?;
        if let Some(index) = row.cells.iter().position(|cell| cell.contains('\u{fffd}')) {
            let (cell, name) = (quoted(&row.cells[index]), encoding.name());
            let message = format!("{cell} is not {name}; {ENCODINGS}");
            return Err(Error::invalid(place(row.number, index), message));
        }
    }
    Ok(())
}

fn too_large(limit: String) -> Error {
    Error::new(Code::TooLarge, format!("the CSV is over the limit of {limit}; send it in parts"))
}
