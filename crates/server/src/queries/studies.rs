//! Listing studies.

use super::current::page_size;
use crate::access::Caller;
use crate::api::{PageQuery, StudyPage};
use crate::engine::show;
use crate::error::Result;
use crate::service::Service;
use crate::{json, limits};

impl Service {
    /// A page of the studies that the caller may read.
    pub async fn studies(&self, caller: &Caller, page: PageQuery) -> Result<StudyPage> {
        let limit = page_size(page.limit)?;
        let (mut studies, mut after) = (Vec::new(), page.after.unwrap_or(0));
        let mut bytes = 0;
        loop {
            let rows = self.store().read().await?.studies(after, 64).await?;
            if rows.is_empty() {
                return Ok(StudyPage { studies, next: None });
            }
            for (study_row, definition) in rows {
                after = study_row.id as u64;
                let Ok(reader) = self.reader(caller, &definition.name) else { continue };
                if studies.len() == limit || bytes > limits::PAGE_BYTES {
                    return Ok(StudyPage { next: studies.last().map(|study| study.id), studies });
                }
                bytes += json::text(&definition).len();
                let expired = match study_row.has_lapsed_lease(self.store().now()) {
                    true => reader.current().await.ok().map(|study| study.show()),
                    false => None,
                };
                studies.push(expired.unwrap_or_else(|| show(&study_row, definition)));
            }
        }
    }
}
