//! Deleting a study and its trials.

use super::{Precondition, succession};
use crate::error::Result;
use crate::service::Admin;
use crate::store::Pace;

impl Admin {
    pub async fn delete(&self, precondition: &Precondition) -> Result<()> {
        let name = self.name();
        let mut session = self.store().write(Pace::Bulk).await?;
        let study_row = session.lock(name).await?;
        precondition.check_study(study_row.version)?;
        let definition = session.definition(study_row.id, study_row.version).await?;
        let metrics = definition.map(|definition| definition.metric_names()).unwrap_or_default();
        succession::bequeath(&mut session, name, &study_row, &metrics).await?;
        session.delete_study(study_row.id).await?;
        session.commit().await?;
        // Finding the study gone frees what this replica holds of it.
        let _ = self.handle().refresh().await;
        Ok(())
    }
}
