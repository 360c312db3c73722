//! `If-Match`: a write that is meant only for what its sender last read.

use crate::api::{Time, Trial};
use crate::engine::digest;
use crate::error::{Code, Error, Result};
use crate::json;

/// The tags, without their quotes, of which one must match. `None` allows anything.
pub struct Precondition(pub Option<Vec<String>>);

impl Precondition {
    fn allows(&self, tag: &str) -> bool {
        self.0.as_ref().is_none_or(|tags| tags.iter().any(|allowed| allowed == tag))
    }

    pub(super) fn check_study(&self, version: i64) -> Result<()> {
        if self.0.iter().flatten().any(|tag| tag.parse::<i64>().is_err()) {
            return Err(Error::invalid("If-Match", "must be the study's `version`, such as \"3\""));
        }
        if !self.allows(&version.to_string()) {
            let detail = format!("the study is now at version {version}; read it again first");
            return Err(Error::new(Code::VersionMismatch, detail));
        }
        Ok(())
    }

    /// The trial's own tag will do, or the version of its study.
    pub(super) fn check_trial(&self, trial: &Trial, version: i64) -> Result<()> {
        if !self.allows(&version.to_string()) && !self.allows(&trial.entity_tag()) {
            let detail = format!(
                "trial {} or its study has changed since it was read; read it again first",
                trial.id
            );
            return Err(Error::new(Code::VersionMismatch, detail));
        }
        Ok(())
    }
}

impl Trial {
    /// Changes with all that a correction could overwrite, and so not with a lease or progress.
    pub fn entity_tag(&self) -> String {
        let content = json::text(&(self.superseded(Time(0)), self.history.len()));
        digest(&self.ticket(), content.as_bytes())
    }
}
