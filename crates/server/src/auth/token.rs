//! Making, listing and revoking the tokens in a database.

use sha2::{Digest as _, Sha256};

use super::{Glob, Role};
use crate::api::Time;
use crate::error::{Code, Error, Result};
use crate::store::{Pace, Store};
use crate::{StartError, limits};

/// Lets a secret scanner, and a person, tell what a stray token is.
const PREFIX: &str = "asktell_";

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

/// The tokens of one database. Once a change returns, it is in force on every replica.
pub struct Tokens(Store);

impl Tokens {
    pub async fn open(database: &str) -> Result<Self, StartError> {
        Store::open(database, 1).await.map(Self)
    }

    /// Which database is in use, with no password.
    pub fn database(&self) -> &str {
        self.0.description()
    }

    /// A new token and its secret, which cannot be read again.
    pub async fn create(
        &self,
        role: Role,
        studies: Option<Glob>,
        label: Option<String>,
    ) -> Result<(Token, String)> {
        limits::label("label", label.as_deref())?;
        let secret = format!("{PREFIX}{}", hex(&rand::random::<[u8; 24]>()));
        let token = Token {
            id: hex(&rand::random::<[u8; 6]>()),
            role,
            studies,
            label,
            created_at: self.0.now(),
            revoked_at: None,
            digest: Digest::of(secret.as_bytes()),
        };
        let mut session = self.0.write(Pace::Quick).await?;
        session.insert_token(&token).await?;
        session.commit().await?;
        wait_for_replicas().await;
        Ok((token, secret))
    }

    /// Oldest first, the revoked ones too.
    pub async fn list(&self) -> Result<Vec<Token>> {
        self.0.read().await?.tokens().await
    }

    /// Takes an id, or the secret itself when only that is known. Revoking twice changes nothing.
    pub async fn revoke(&self, id_or_secret: &str) -> Result<Token> {
        let digest = Digest::of(id_or_secret.as_bytes());
        let mut tokens = self.list().await?.into_iter();
        let token = tokens.find(|token| token.id == id_or_secret || token.digest == digest);
        let token = token.ok_or_else(|| {
            let detail = format!(
                "{} has no such token; `asktell token list` shows the ids",
                self.database()
            );
            Error::new(Code::NotFound, detail)
        })?;
        let mut session = self.0.write(Pace::Quick).await?;
        let revoked_at = Some(session.revoke_token(&token.id).await?);
        session.commit().await?;
        wait_for_replicas().await;
        Ok(Token { revoked_at, ..token })
    }

    /// Makes the database one that never had a token, if none is in force. Says how many it forgot.
    pub async fn reopen(&self) -> Result<u64> {
        let mut session = self.0.write(Pace::Quick).await?;
        let forgotten = session.forget_revoked_tokens().await?;
        if let Some(token) = session.tokens().await?.first() {
            let detail = format!("the token {} is in force; revoke every token first", token.id);
            return Err(Error::new(Code::Invalid, detail));
        }
        session.commit().await?;
        Ok(forgotten)
    }

    pub async fn close(self) {
        self.0.close().await;
    }
}

/// No replica acts on a reading of the tokens that is older than this.
async fn wait_for_replicas() {
    tokio::time::sleep(limits::TOKEN_STALENESS).await;
}

fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)])).collect()
}
