//! Storing the results in a sheet, all or not at all.

use super::identity::Identifier;
use super::notation::Notation;
use super::rows::{RowReader, with_column};
use super::table::Table;
use crate::api::{SheetQuery, State, TrialQuery};
use crate::error::Result;
use crate::service::{Batch, Current, IdempotencyKey, Reply, Service, offload};

pub async fn import(
    service: &Service,
    name: &str,
    (bytes, charset): (&[u8], Option<&str>),
    options: SheetQuery,
    key: Option<IdempotencyKey>,
) -> Result<Reply> {
    let study = service.current(name).await?;
    let mut table = offload(bytes.len() / 64, || Table::read(bytes, charset, &study.blueprint))?;
    let batch = observations(&study, &table, options).await;
    table.rows = Vec::new();
    let stored = async { service.observe(name, batch?, key).await };
    stored.await.map_err(|error| with_column(error, &table.columns, &study.blueprint))
}

async fn observations(study: &Current, table: &Table, options: SheetQuery) -> Result<Batch> {
    let identify = Identifier::new(study, table);
    let ids = offload(table.rows.len(), || {
        let mut ids: Vec<_> =
            table.rows.iter().filter_map(|row| identify.row(row).ok()?.trial).collect();
        ids.sort_unstable();
        ids.dedup();
        ids
    });
    let trials = study.trials_by_id(&ids).await?;
    let mut earlier = Vec::new();
    if table.rows.iter().any(|row| row.cells.as_slice().contains(['%', '％'])) {
        let filter =
            TrialQuery { state: Some(State::Completed), limit: Some(200), ..TrialQuery::default() };
        earlier = study.trials(&filter).await?.trials;
    }
    offload(table.rows.len(), || {
        let notation = Notation::new(table, options, &earlier);
        RowReader::new(&study.blueprint, table, identify, &notation, &trials).read_all()
    })
}
