//! What the routes need to take and give CSV.

use std::io::Read;

use axum::body::Body;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use tokio::task::block_in_place;

use super::App;
use crate::api::{Decimal, Format, FormatQuery, Suggested, TrialQuery};
use crate::engine::Reply;
use crate::error::{Code, Error, Result};
use crate::offload::offload;
use crate::queries::Current;
use crate::service::Reader;
use crate::{json, sheet};

impl FormatQuery {
    /// The decimal mark, if CSV is asked for.
    pub fn csv(self) -> Result<Option<Decimal>> {
        match (self.format, self.decimal) {
            (Some(Format::Csv), decimal) => Ok(Some(decimal.unwrap_or(Decimal::Point))),
            (_, Some(_)) => Err(Error::invalid("decimal", "is for CSV; add format=csv")),
            (_, None) => Ok(None),
        }
    }
}

fn content_type(headers: &HeaderMap) -> &str {
    headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or("")
}

pub fn charset(headers: &HeaderMap) -> Option<&str> {
    let mut options = content_type(headers).split(';').filter_map(|option| option.split_once('='));
    let (_, label) = options.find(|(name, _)| name.trim().eq_ignore_ascii_case("charset"))?;
    Some(label.trim().trim_matches('"'))
}

/// Goes by the content type. Where that says neither, as with plain curl, JSON is what opens as JSON.
pub fn is_csv(headers: &HeaderMap, body: &[u8]) -> bool {
    let kind = content_type(headers).to_ascii_lowercase();
    if kind.contains("json") || kind.contains("csv") || kind.contains("tab-separated") {
        return !kind.contains("json");
    }
    let mut signs = body.iter().filter(|byte| byte.is_ascii_graphic() && **byte != b'\'');
    let opens_as_json = match signs.next() {
        // `[Fe]` is a column's title.
        Some(b'[') => !signs.next().is_some_and(u8::is_ascii_alphabetic),
        first => first == Some(&b'{'),
    };
    !opens_as_json && body.iter().any(|byte| b",;\t|".contains(byte))
}

/// The reply to an ask, as a worksheet.
pub fn worksheet(study: &Current, reply: &Reply, decimal: Decimal) -> Result<Response> {
    let (text, shortfall) = offload(reply.body.len() / 512, || {
        let Suggested { trials, shortfall } = reply.parse()?;
        Ok::<_, Error>((sheet::worksheet(&study.compiled, &trials, decimal), shortfall))
    })?;
    let shortfall =
        json::value(&shortfall).as_str().map(|why| [("asktell-shortfall", why.to_owned())]);
    let replayed = reply.replayed.then_some([("idempotent-replayed", "true")]);
    Ok((file_headers(study, "-worksheet"), shortfall, replayed, text).into_response())
}

pub async fn export(
    app: &App,
    reader: &Reader,
    filter: TrialQuery,
    decimal: Decimal,
) -> Result<Response> {
    if filter.limit.is_some() {
        return Err(Error::invalid("limit", "CSV is not paged; leave it out"));
    }
    let place = app
        .exports
        .clone()
        .try_acquire_owned()
        .map_err(|_| Error::busy("exports are being sent"))?;
    let mut tries = 1;
    let (study, (file, length)) = loop {
        let study = reader.current().await?;
        match sheet::export(&study, filter.clone(), decimal).await {
            // An edit, or a trial that needs a new column, came in between.
            Err(error) if error.code == Code::VersionMismatch && tries < 3 => tries += 1,
            written => break (study, written?),
        }
    };
    let chunks = futures_util::stream::try_unfold((file, place), |(mut file, place)| async move {
        let mut chunk = Vec::new();
        block_in_place(|| file.by_ref().take(256 << 10).read_to_end(&mut chunk))?;
        Ok::<_, std::io::Error>((!chunk.is_empty()).then_some((chunk, (file, place))))
    });
    let length = [(header::CONTENT_LENGTH, length)];
    Ok((file_headers(&study, ""), length, Body::from_stream(chunks)).into_response())
}

fn file_headers(study: &Current, suffix: &str) -> [(header::HeaderName, String); 2] {
    // A study's name holds no quote or control character.
    let file = format!("attachment; filename=\"{}{suffix}.csv\"", study.compiled.definition.name);
    [(header::CONTENT_TYPE, "text/csv; charset=utf-8".into()), (header::CONTENT_DISPOSITION, file)]
}
