//! The shapes of requests and replies. Their comments are the OpenAPI document's text.

pub mod archive;
mod insight;
mod observation;
mod sheet;
mod study;
mod suggestion;
pub mod ticket;
mod time;
mod trial;

use std::collections::BTreeMap;

pub use insight::*;
pub use observation::*;
pub use sheet::*;
pub use study::*;
pub use suggestion::*;
pub use time::Time;
pub use trial::*;

pub type Metadata = serde_json::Map<String, serde_json::Value>;
/// Numbers by metric.
pub type Values = BTreeMap<String, f64>;

/// Reads a list, and stops at the limit on rows instead of first holding all of them.
pub fn rows<'de, D, T>(deserializer: D) -> Result<Vec<T>, D::Error>
where
    D: serde::Deserializer<'de>,
    T: serde::Deserialize<'de>,
{
    struct Rows<T>(Vec<T>);

    impl<'de, T: serde::Deserialize<'de>> serde::de::Visitor<'de> for Rows<T> {
        type Value = Vec<T>;

        fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
            formatter.write_str("a list")
        }

        fn visit_seq<A: serde::de::SeqAccess<'de>>(
            mut self,
            mut list: A,
        ) -> Result<Vec<T>, A::Error> {
            let limit = crate::limits::ROWS;
            while let Some(row) = list.next_element()? {
                if self.0.len() == limit {
                    let message = format!("over the limit of {limit} rows; send them in parts");
                    return Err(serde::de::Error::custom(message));
                }
                self.0.push(row);
            }
            Ok(self.0)
        }
    }

    deserializer.deserialize_seq(Rows(Vec::new()))
}

/// Reads a field that is present as `Some`, so that a `null` reaches `T` instead of passing for absence.
fn present<'de, D, T>(deserializer: D) -> Result<Option<T>, D::Error>
where
    D: serde::Deserializer<'de>,
    T: serde::Deserialize<'de>,
{
    T::deserialize(deserializer).map(Some)
}
