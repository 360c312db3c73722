//! Reading trials.

use futures_util::TryStreamExt;
use sqlx::any::AnyArguments;
use sqlx::query::Query;
use sqlx::{Any, AnyConnection, Connection, Row};

use super::{Link, Session, bigint, composed};
use crate::api::{Trial, TrialPage, TrialQuery};
use crate::error::Result;
use crate::offload::offload;
use crate::{json, limits};

/// Rows that one query reads while catching up or looking up.
const STRIDE: usize = 2_000;

// Each selects the study `$1` in a way that only one index can serve. The schema says why.
const BY_ID: &str = "study_id = $1";
const BY_REVISION: &str = "study_id + 1 = $1 + 1";
pub(super) const BY_STATE: &str = "study_id + 2 = $1 + 2";
const BY_WORKER: &str = "study_id + 3 = $1 + 3";
const BY_KEY: &str = "study_id + 4 = $1 + 4";

impl Session {
    /// One page in id order. It ends early if its trials are very large.
    pub async fn trials(&mut self, study: i64, filter: &TrialQuery) -> Result<TrialPage> {
        let limit = filter.limit.unwrap_or(STRIDE);
        let index = match (&filter.worker, filter.state) {
            _ if filter.changed_since.is_some() => BY_REVISION,
            (Some(_), _) => BY_WORKER,
            (None, Some(_)) => BY_STATE,
            (None, None) => BY_ID,
        };
        let mut sql = format!("SELECT body FROM asktell_trials WHERE {index} AND id > $2");
        let mut texts = Vec::new();
        let state = filter.state.map(|state| state.name().to_owned());
        for (column, text) in [("state", state), ("worker", filter.worker.clone())] {
            if let Some(text) = text {
                sql += &format!(" AND {column} = ${}", 4 + texts.len());
                texts.push(text);
            }
        }
        if filter.changed_since.is_some() {
            sql += &format!(" AND revision > ${}", 4 + texts.len());
        }
        let query = composed(sql + " ORDER BY id LIMIT $3").bind(study);
        let query = query.bind(bigint(filter.after.unwrap_or(0))).bind(limit as i64 + 1);
        let query = texts.into_iter().fold(query, Query::bind);
        let query = filter.changed_since.map(bigint).into_iter().fold(query, Query::bind);
        let mut rows = query.fetch(self.connection());
        let (mut bodies, mut bytes, mut more) = (Vec::new(), 0, false);
        while let Some(row) = rows.try_next().await? {
            if bodies.len() == limit || bytes > limits::PAGE_BYTES {
                more = true;
                break;
            }
            let body: String = row.try_get(0)?;
            bytes += body.len();
            bodies.push(body);
        }
        let trials = parse(&bodies)?;
        let next = trials.last().filter(|_| more).map(|trial| trial.id);
        Ok(TrialPage { trials, next })
    }

    /// The next trials written after `cursor`, a revision and an id, and the cursor for any more.
    pub async fn changed_trials(
        &mut self,
        study: i64,
        cursor: (i64, i64),
    ) -> Result<(Vec<Trial>, Option<(i64, i64)>)> {
        let sql = format!(
            "SELECT body, revision, id FROM asktell_trials \
             WHERE {BY_REVISION} AND (revision, id) > ($2, $3) ORDER BY revision, id LIMIT $4"
        );
        let query = composed(sql).bind(study).bind(cursor.0).bind(cursor.1).bind(STRIDE as i64);
        let rows = query.fetch_all(self.connection()).await?;
        let bodies = rows.iter().map(|row| row.try_get(0)).collect::<Result<Vec<_>, _>>()?;
        let next = match rows.get(STRIDE - 1) {
            Some(last) => Some((last.try_get(1)?, last.try_get(2)?)),
            None => None,
        };
        Ok((parse(&bodies)?, next))
    }

    /// Those of these trials that exist, in no particular order.
    pub async fn trials_by_id(&mut self, study: i64, ids: &[u64]) -> Result<Vec<Trial>> {
        let ids: Vec<_> = ids.iter().map(|&id| [bigint(id)]).collect();
        self.look_up(study, &format!("{BY_ID} AND id = CAST(value ->> 0 AS BIGINT)"), &ids).await
    }

    pub async fn trials_by_key(&mut self, study: i64, keys: &[&str]) -> Result<Vec<Trial>> {
        let keys: Vec<_> = keys.iter().map(|key| [key]).collect();
        self.look_up(study, &format!("{BY_KEY} AND trial_key = value ->> 0"), &keys).await
    }

    async fn look_up(
        &mut self,
        study: i64,
        condition: &str,
        wanted: &[impl serde::Serialize + Sync],
    ) -> Result<Vec<Trial>> {
        let mut trials = Vec::new();
        for chunk in wanted.chunks(STRIDE) {
            // As a subquery it is one index probe a row. A cached plan may date from when the table
            // was small enough to scan, so a long list gets a statement that is planned afresh.
            let (is_long, rows) = (chunk.len() > 16, self.dialect().elements(2));
            let name = if is_long { "bodies" } else { "body" };
            let sql = format!(
                "SELECT (SELECT body FROM asktell_trials WHERE {condition}) AS {name} FROM {rows}"
            );
            let query = composed(sql).persistent(!is_long).bind(study).bind(json::text(&chunk));
            let bodies = if is_long && matches!(self.link, Link::Read(_)) {
                // It has no name and takes two messages, which only a transaction keeps a pooler
                // from sending to two server connections.
                let mut transaction = self.connection().begin().await?;
                let bodies = texts(&mut transaction, query).await?;
                transaction.commit().await?;
                bodies
            } else {
                self.texts(query).await?
            };
            trials.append(&mut parse(&bodies)?);
        }
        Ok(trials)
    }

    pub(super) async fn texts(
        &mut self,
        query: Query<'_, Any, AnyArguments>,
    ) -> Result<Vec<String>> {
        texts(self.connection(), query).await
    }
}

/// The first column of a query, without its nulls.
async fn texts(
    connection: &mut AnyConnection,
    query: Query<'_, Any, AnyArguments>,
) -> Result<Vec<String>> {
    let rows = query.fetch_all(connection).await?;
    let texts = rows.iter().filter_map(|row| row.try_get::<Option<String>, _>(0).transpose());
    Ok(texts.collect::<Result<_, _>>()?)
}

fn parse(bodies: &[String]) -> Result<Vec<Trial>> {
    offload(bodies.len(), || bodies.iter().map(|body| json::stored(body)).collect())
}
