//! Reading an upload of any length a line at a time.

use std::time::Duration;

use axum::body::{Body, BodyDataStream, Bytes};
use futures_util::TryStreamExt;
use sha2::{Digest, Sha256};

use crate::error::{Code, Error, Result};
use crate::limits;

/// An upload that sends nothing for this long is given up.
const STALL: Duration = Duration::from_secs(60);

pub struct Lines {
    /// Of the latest line, from 1.
    pub number: u64,
    /// `None` once the upload has ended or broken.
    chunks: Option<BodyDataStream>,
    unread: Bytes,
    digest: Sha256,
}

impl Lines {
    pub fn new(body: Body) -> Self {
        let chunks = Some(body.into_data_stream());
        Self { number: 0, chunks, unread: Bytes::new(), digest: Sha256::new() }
    }

    /// The next line that is not blank.
    pub async fn next(&mut self) -> Result<Option<Vec<u8>>> {
        let mut line = Vec::new();
        self.number += 1;
        while !self.unread.is_empty() || self.refill().await? {
            let end = self.unread.iter().position(|&byte| byte == b'\n');
            let piece = self.unread.split_to(end.map_or(self.unread.len(), |end| end + 1));
            if line.len() + piece.len() > limits::BULK_BODY {
                let limit = limits::BULK_BODY / limits::MIB;
                let detail = format!("a line is over the limit of {limit} MiB");
                return Err(Error::new(Code::TooLarge, detail));
            }
            line.extend_from_slice(&piece);
            if end.is_some() {
                if !line.trim_ascii().is_empty() {
                    break;
                }
                line.clear();
                self.number += 1;
            }
        }
        Ok(Some(line).filter(|line| !line.trim_ascii().is_empty()))
    }

    /// Skips to the end, and gives the digest of the whole upload.
    pub async fn finish(&mut self) -> Result<Vec<u8>> {
        while self.refill().await? {}
        Ok(self.digest.clone().finalize().to_vec())
    }

    /// False at the end.
    async fn refill(&mut self) -> Result<bool> {
        let Some(mut chunks) = self.chunks.take() else { return Ok(false) };
        let broken = |cause: String| {
            Error::new(Code::Unreadable, format!("the body did not arrive whole: {cause}"))
        };
        let chunk = tokio::time::timeout(STALL, chunks.try_next())
            .await
            .map_err(|_| broken(format!("nothing came for {} s", STALL.as_secs())))?
            .map_err(|error| broken(error.to_string()))?;
        let Some(chunk) = chunk else { return Ok(false) };
        self.digest.update(&chunk);
        (self.unread, self.chunks) = (chunk, Some(chunks));
        Ok(true)
    }
}
