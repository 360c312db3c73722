//! A PostgreSQL that belongs to one test, which may therefore stop it.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};
use std::process::{Child, ChildStdout, Command, Stdio};

use super::Database;

pub struct OwnPostgres {
    pub database: Database,
    /// Stays the same when `database.url` is pointed at something in between.
    pub direct_url: String,
    folder: String,
    script: Child,
    answers: BufReader<ChildStdout>,
}

impl OwnPostgres {
    pub fn start() -> Self {
        let mut script =
            Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/with-postgres.sh"));
        script.arg("--control").stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut script = script.spawn().unwrap();
        let answers = BufReader::new(script.stdout.take().unwrap());
        let (database, direct_url, folder) = (Database::sqlite(), String::new(), String::new());
        let mut postgres = Self { database, direct_url, folder, script, answers };
        postgres.direct_url = postgres.answer("postgres://");
        postgres.database.url = postgres.direct_url.clone();
        postgres.folder = postgres.database.sql().texts("SHOW data_directory").remove(0);
        postgres
    }

    /// Its host and port.
    pub fn address(&self) -> &str {
        self.direct_url.split(['@', '/']).nth(3).unwrap()
    }

    pub fn password(&self) -> &str {
        self.direct_url.split([':', '@']).nth(2).unwrap()
    }

    /// Writes a file in its data folder, for its own user alone, and gives the path.
    pub fn place(&self, name: &str, text: &str) -> String {
        let (path, mut options) = (format!("{}/{name}", self.folder), std::fs::File::options());
        let mut file =
            options.write(true).create(true).truncate(true).mode(0o600).open(&path).unwrap();
        fchown(&file, Some(std::fs::metadata(&self.folder).unwrap().uid()), None).unwrap();
        file.write_all(text.as_bytes()).unwrap();
        path
    }

    /// Runs `pg_ctl` with arguments such as `stop -m immediate`, and waits for it.
    pub fn control(&mut self, arguments: &str) {
        writeln!(self.script.stdin.as_mut().unwrap(), "{arguments}").unwrap();
        self.answer("done");
    }

    fn answer(&mut self, start: &str) -> String {
        let mut lines = self.answers.by_ref().lines().map(Result::unwrap);
        lines.find(|line| line.starts_with(start)).expect("with-postgres.sh has failed")
    }
}

impl Drop for OwnPostgres {
    /// Waiting closes the script's input, at which it removes the database.
    fn drop(&mut self) {
        let _ = self.script.wait();
    }
}
