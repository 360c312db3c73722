//! Options for reading and writing CSV.

use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    Json,
    Csv,
}

/// The decimal mark of a spreadsheet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Decimal {
    Point,
    Comma,
}

/// Whether `45%` is 45 (`points`) or 0.45 (`fraction`).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Percent {
    Points,
    Fraction,
}

/// Whether rows that equal earlier results were sent before (`skip`) or are replicates (`add`).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Repeats {
    Skip,
    Add,
}

#[derive(Clone, Copy, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct FormatQuery {
    /// `csv` answers with a worksheet to fill in and send to `observe`.
    #[param(inline)]
    pub format: Option<Format>,
    /// `comma` writes CSV with semicolons and decimal commas.
    #[param(inline)]
    pub decimal: Option<Decimal>,
}

#[derive(Clone, Copy, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct SheetQuery {
    /// `csv` reads the body as CSV whatever its content type.
    #[param(inline)]
    pub format: Option<Format>,
    /// Settles CSV cells such as `1,234` where the file does not.
    #[param(inline)]
    pub decimal: Option<Decimal>,
    /// Settles CSV cells such as `45%`.
    #[param(inline)]
    pub percent: Option<Percent>,
    /// Settles CSV rows that equal results in the study.
    #[param(inline)]
    pub repeats: Option<Repeats>,
}

/// What only a CSV row can say. The reader has checked its parameters, which may hold retired categories.
#[derive(Clone, Copy, Debug)]
pub struct Restored {
    pub excluded: bool,
    /// It was completed under metrics that the study no longer has.
    pub completed: bool,
}
