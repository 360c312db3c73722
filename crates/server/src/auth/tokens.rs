//! Making, listing and revoking the tokens in a database.

use crate::access::{Digest, Glob, Role, Token, hex};
use crate::error::{Code, Error, Result};
use crate::limits;
use crate::store::{OpenError, Pace, Store};

/// Lets a secret scanner, and a person, tell what a stray token is.
const PREFIX: &str = "asktell_";

/// The tokens of one database. Once a change returns, it is in force on every replica.
pub struct Tokens(Store);

impl Tokens {
    pub async fn open(database: &str) -> Result<Self, OpenError> {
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
