//! A PostgreSQL that belongs to one test, which may therefore stop it.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use super::Database;

pub struct OwnPostgres {
    pub database: Database,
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
        let mut postgres = Self { database: Database::sqlite(), script, answers };
        postgres.database.url = postgres.answer("postgres://");
        postgres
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
