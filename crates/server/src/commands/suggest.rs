//! Asking for trials.

use crate::api::SuggestRequest;
use crate::engine::{IdempotencyKey, Reply};
use crate::error::Result;
use crate::service::Worker;

impl Worker {
    /// The reply is a [`Suggested`](crate::api::Suggested).
    pub async fn suggest(
        &self,
        request: SuggestRequest,
        key: Option<IdempotencyKey>,
    ) -> Result<Reply> {
        self.handle().suggest(request, key).await
    }
}
