//! Storing the results in a sheet, all or not at all.

use super::identity::Identifier;
use super::notation::Notation;
use super::resent;
use super::rows::{RowReader, with_column};
use super::table::Table;
use crate::api::{SheetQuery, State, TrialQuery};
use crate::commands::Batch;
use crate::engine::{IdempotencyKey, Reply};
use crate::error::{Code, Result};
use crate::offload::offload;
use crate::queries::Current;
use crate::service::Worker;

pub async fn import(
    worker: &Worker,
    (bytes, charset): (&[u8], Option<&str>),
    options: SheetQuery,
    key: Option<IdempotencyKey>,
) -> Result<Reply> {
    loop {
        let study = worker.current().await?;
        // What the first request stored may change how the same file reads.
        if let Some(key) = &key
            && let Some(first) = worker.replay(&study, key).await?
        {
            return Ok(first);
        }
        let mut table = offload(bytes.len() / 64, || Table::read(bytes, charset, &study.compiled))?;
        let batch = observations(&study, &table, options).await;
        table.rows = Vec::new();
        let stored = async {
            let mut batch = Batch { premise: Some(study.study_row), ..batch? };
            resent::recognise(&study, &mut batch, options.repeats).await?;
            worker.observe(batch, key.clone()).await
        };
        match stored.await {
            Err(error) if error.code == Code::VersionMismatch => {}
            stored => {
                return stored.map_err(|error| with_column(error, &table.columns, &study.compiled));
            }
        }
    }
}

async fn observations(study: &Current, table: &Table, options: SheetQuery) -> Result<Batch> {
    let (ids, needs_earlier) = offload(table.rows.len(), || {
        let identify = Identifier::new(study, table, &[]);
        let mut ids: Vec<_> = table.rows.iter().flat_map(|row| identify.candidates(row)).collect();
        ids.sort_unstable();
        ids.dedup();
        (ids, Notation::needs_earlier(table))
    });
    let trials = study.existing_trials(&ids).await?;
    let mut earlier = Vec::new();
    if needs_earlier {
        let filter =
            TrialQuery { state: Some(State::Completed), limit: Some(200), ..TrialQuery::default() };
        earlier = study.trials(&filter).await?.trials;
    }
    offload(table.rows.len(), || {
        let (notation, identify) =
            (Notation::new(table, options, &earlier), Identifier::new(study, table, &trials));
        RowReader::new(&study.compiled, table, identify, &notation, &trials).read_all()
    })
}
