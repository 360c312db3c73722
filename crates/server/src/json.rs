//! Reading JSON with errors that name the field and the cure, and comparing it by meaning.

use asktell_core::did_you_mean;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::error::Category;

use crate::error::{Code, Error, FieldError, Result};
use crate::limits;

pub const NO_NUMBER: &str = "if the trial gave no number, send \"state\": \"failed\" \
                             (or \"abandoned\", if its settings were not the cause)";

/// Reads a request body. An empty one is `{}`.
pub fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    let body = body.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(body);
    let body = match body.trim_ascii_start().first() {
        None => b"{}",
        Some(b'[') => return Err(Error::invalid("", "the body must be a JSON object, not a list")),
        Some(_) => body,
    };
    if body.len() > limits::JSON_ITEMS
        && body.iter().filter(|byte| matches!(byte, b',' | b'[' | b'{')).count()
            > limits::JSON_ITEMS
    {
        let limit = limits::JSON_ITEMS;
        let detail = format!("the body is over the limit of {limit} JSON values; send it in parts");
        return Err(Error::new(Code::TooLarge, detail));
    }
    // Tracking the path costs an allocation for each key, so only a second reading does it.
    serde_json::from_slice(body).map_err(|error| {
        if error.classify() != Category::Data {
            return unreadable(body, &error);
        }
        let mut reader = serde_json::Deserializer::from_slice(body);
        serde_path_to_error::deserialize::<_, T>(&mut reader)
            .map_or_else(misshapen, |_| Error::invalid("", error.to_string()))
    })
}

pub fn from_value<T: DeserializeOwned>(value: Value) -> Result<T> {
    serde_path_to_error::deserialize(value).map_err(misshapen)
}

/// Reads what the service itself wrote to the database.
pub fn stored<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| Error::internal(format!("a stored row: {error}")))
}

pub fn text(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("the service's types have string keys")
}

pub fn value(value: &impl Serialize) -> Value {
    serde_json::to_value(value).expect("the service's types have string keys")
}

fn unreadable(body: &[u8], error: &serde_json::Error) -> Error {
    let line = body.split(|&byte| byte == b'\n').nth(error.line().saturating_sub(1));
    let rest = line.and_then(|line| line.get(error.column().saturating_sub(2)..)).unwrap_or(&[]);
    let near = rest[..rest.len().min(5)].to_ascii_lowercase();
    let detail = if near.windows(3).any(|word| word == b"nan" || word == b"inf") {
        format!("JSON has no NaN or Infinity ({error}); {NO_NUMBER}")
    } else {
        format!("the body is not valid JSON: {error}")
    };
    Error::new(Code::Unreadable, detail)
}

fn misshapen(error: serde_path_to_error::Error<serde_json::Error>) -> Error {
    let path = error.path().to_string();
    let path = if path == "." { "" } else { &path };
    let inner = error.inner();
    let position = format!(" at line {} column {}", inner.line(), inner.column());
    let message = inner.to_string();
    let message = message.strip_suffix(&position).unwrap_or(&message);
    explain(path, message)
}

/// Turns one of serde's messages into an error that names the nearest known field or value.
pub fn explain(path: &str, message: &str) -> Error {
    // Serde puts the offending name first, then the known ones, each in backticks.
    let mut names = message.split('`').skip(1).step_by(2);
    match names.next() {
        Some(name) if message.starts_with("missing field") => {
            Error::invalid(name, "is required").under(path)
        }
        Some(name) if message.starts_with("unknown ") => match did_you_mean(name, names) {
            Some(nearest) => {
                let unknown = message.split(", expected").next().unwrap_or(message);
                Error::invalid(path, format!("{unknown}; did you mean `{nearest}`?"))
            }
            None => Error::invalid(path, message),
        },
        _ => Error::invalid(path, message),
    }
}

/// Equal in meaning: `5` is `5.0`, and the order of keys is free.
pub fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => {
            a.as_f64() == b.as_f64()
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        _ => a == b,
    }
}

/// Appends the places where `sent` departs from `held`.
pub fn differences(path: &str, held: &Value, sent: &Value, found: &mut Vec<FieldError>) {
    match (held, sent) {
        _ if same(held, sent) => {}
        (Value::Object(a), Value::Object(b)) => {
            for key in a.keys().chain(b.keys().filter(|key| !a.contains_key(*key))) {
                let dot = if path.is_empty() { "" } else { "." };
                differences(&format!("{path}{dot}{key}"), &held[key], &sent[key], found);
            }
        }
        (Value::Array(a), Value::Array(b)) => {
            for index in 0..a.len().max(b.len()) {
                differences(&format!("{path}[{index}]"), &held[index], &sent[index], found);
            }
        }
        _ => found.push(FieldError {
            path: path.to_owned(),
            message: format!("the study has {held}, the request has {sent}"),
        }),
    }
}
