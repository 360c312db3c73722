//! A write's reply, made inside its transaction so that an idempotency key can store it.

use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::error::{Code, Error, Result};
use crate::json;
use crate::store::StoredReply;

pub struct Reply {
    pub status: u16,
    /// JSON.
    pub body: String,
    /// It is the reply to an earlier request with the same idempotency key.
    pub replayed: bool,
}

impl Reply {
    pub fn new(status: u16, body: &impl Serialize) -> Self {
        Self { status, body: json::text(body), replayed: false }
    }

    /// The typed body, for a route that answers in another format.
    pub fn parse<T: serde::de::DeserializeOwned>(&self) -> Result<T> {
        json::stored(&self.body)
    }
}

#[derive(Clone)]
pub struct IdempotencyKey {
    pub slot: String,
    request: String,
}

impl IdempotencyKey {
    pub fn new(caller: &str, key: &[u8], target: &str, body: &[u8]) -> Self {
        Self { slot: digest(caller, key), request: digest(target, body) }
    }

    pub fn keep(&self, reply: &Reply) -> StoredReply {
        StoredReply {
            request: self.request.clone(),
            status: reply.status,
            body: reply.body.clone(),
        }
    }

    pub fn replay(&self, first: &StoredReply) -> Result<Reply> {
        if first.request != self.request {
            let detail = "this Idempotency-Key was used for a different request; send a new key";
            return Err(Error::new(Code::IdempotencyKeyReused, detail));
        }
        Ok(Reply { status: first.status, body: first.body.clone(), replayed: true })
    }
}

pub fn digest(scope: &str, content: &[u8]) -> String {
    let digest =
        Sha256::new().chain_update(scope).chain_update([0]).chain_update(content).finalize();
    let (start, _) = digest.split_first_chunk().expect("SHA-256 has 32 bytes");
    format!("{:032x}", u128::from_be_bytes(*start))
}
