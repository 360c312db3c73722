//! A connection to a database, beside the service's own.

use std::path::Path;

use sqlx::migrate::Migrator;
use sqlx::{AnyConnection, AssertSqlSafe, Connection, Executor, Row};
use tokio::runtime::{Builder, Runtime};

/// Dropping it ends any transaction that it has begun.
pub struct Sql {
    connection: AnyConnection,
    runtime: Runtime,
}

impl Sql {
    pub fn connect(url: &str) -> sqlx::Result<Self> {
        sqlx::any::install_default_drivers();
        let runtime = Builder::new_current_thread().enable_all().build()?;
        Ok(Self { connection: runtime.block_on(AnyConnection::connect(url))?, runtime })
    }

    pub fn execute(&mut self, sql: &str) -> sqlx::Result<()> {
        self.runtime.block_on(self.connection.execute(AssertSqlSafe(sql))).map(drop)
    }

    /// The first column of a query.
    #[track_caller]
    pub fn texts(&mut self, sql: &str) -> Vec<String> {
        let rows = self.runtime.block_on(self.connection.fetch_all(AssertSqlSafe(sql)));
        rows.unwrap().iter().map(|row| row.get(0)).collect()
    }

    /// Makes the tables just as version 0.1.0 did.
    pub fn create_first_schema(&mut self) {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("migrations");
        let mut migrator = self.runtime.block_on(Migrator::new(folder)).unwrap();
        migrator.dangerous_set_table_name("asktell_migrations");
        self.runtime.block_on(migrator.run_to(1, &mut self.connection)).unwrap();
    }
}
