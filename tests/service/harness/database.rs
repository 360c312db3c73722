//! An empty database and a scratch folder for one test, both removed afterwards.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

use super::{Server, Sql};

pub struct Database {
    pub url: String,
    pub folder: PathBuf,
    schema: Option<String>,
}

impl Database {
    pub fn sqlite() -> Self {
        let folder = scratch_folder(&unique_name());
        Self {
            url: format!("sqlite://{}", folder.join("my studies.db").display()),
            folder,
            schema: None,
        }
    }

    /// A new schema in the database at `ASKTELL_TEST_POSTGRES_URL`.
    pub fn postgres() -> Self {
        let (base, schema) = (postgres_url(), unique_name());
        execute(&base, format!("CREATE SCHEMA {schema}")).expect("PostgreSQL should be running");
        let joint = if base.contains('?') { '&' } else { '?' };
        let url = format!("{base}{joint}options=-csearch_path%3D{schema}");
        Self { url, folder: scratch_folder(&schema), schema: Some(schema) }
    }

    /// For states that would take too long to reach through the service.
    pub fn execute(&self, sql: &str) {
        execute(&self.url, sql.into()).unwrap();
    }

    pub fn sql(&self) -> Sql {
        Sql::connect(&self.url).unwrap()
    }

    /// Why a command cannot open the database at `url` with these variables, if it cannot.
    pub fn refusal(&self, url: &str, environment: &[(&str, &str)]) -> Option<String> {
        let mut command = self.command();
        command.args(["token", "list", "--database", url]).envs(environment.iter().copied());
        let output = command.output().unwrap();
        (!output.status.success()).then(|| String::from_utf8(output.stderr).unwrap())
    }

    /// Starts a server. Each call gives another replica.
    pub fn serve(&self) -> Server {
        self.serve_with(&[])
    }

    pub fn serve_with(&self, environment: &[(&str, &str)]) -> Server {
        let mut command = self.command();
        command.arg("serve").envs(environment.iter().copied());
        Server::start(command, &self.folder)
    }

    /// The `asktell` binary, set to use this database and a free port, in the scratch folder.
    pub fn command(&self) -> std::process::Command {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_asktell"));
        for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("ASKTELL_")) {
            command.env_remove(name);
        }
        command.current_dir(&self.folder).env("ASKTELL_DATABASE_URL", &self.url);
        // Few connections, so that many tests fit in PostgreSQL's default of 100.
        command.env("ASKTELL_LISTEN", "127.0.0.1:0").env("ASKTELL_CONNECTIONS", "3");
        command
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        if let Some(schema) = &self.schema
            && let Err(error) = execute(&postgres_url(), format!("DROP SCHEMA {schema} CASCADE"))
        {
            eprintln!("cannot drop {schema}: {error}");
        }
        let _ = std::fs::remove_dir_all(&self.folder);
    }
}

fn postgres_url() -> String {
    std::env::var("ASKTELL_TEST_POSTGRES_URL")
        .expect("set ASKTELL_TEST_POSTGRES_URL, or run scripts/test.sh, which starts a PostgreSQL")
}

fn execute(url: &str, sql: String) -> sqlx::Result<()> {
    Sql::connect(url)?.execute(&sql)
}

pub(super) fn unique_name() -> String {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let time = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
    format!("asktell_test_{time}_{}_{}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed))
}

fn scratch_folder(name: &str) -> PathBuf {
    let folder = std::env::temp_dir().join(name);
    std::fs::create_dir(&folder).unwrap();
    folder
}
