//! A token, as it is stored.

use sha2::{Digest as _, Sha256};

use super::{Glob, Role};
use crate::api::Time;

/// All that is kept of a secret. The secrets are random, so a slow hash would add nothing.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Digest(pub(crate) String);

impl Digest {
    pub fn of(secret: &[u8]) -> Self {
        Self(hex(&Sha256::digest(secret)))
    }
}

pub struct Token {
    pub id: String,
    pub role: Role,
    /// `None` covers every study.
    pub studies: Option<Glob>,
    pub label: Option<String>,
    pub created_at: Time,
    pub revoked_at: Option<Time>,
    pub(crate) digest: Digest,
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)])).collect()
}
