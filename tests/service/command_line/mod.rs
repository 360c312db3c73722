//! The commands other than `serve` and `token`, as a user types them.

mod backup;
mod failures;
mod interruptions;
mod outbox;
mod run;
mod tables;

use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use crate::harness::*;
use backup::Backup;

const UNTIL_GO: &str = "echo $1 >>calls; until [ -e go ]; do sleep 0.05; done; echo $1";

/// A command under way. Dropping it is a `kill -9`.
pub struct Running {
    process: Child,
    logs: [PathBuf; 2],
}

pub struct Ended {
    pub code: Option<i32>,
    pub out: String,
    pub errors: String,
}

impl Running {
    pub fn start(database: &Database, command: &mut Command) -> Self {
        let name = format!("{:x}", rand::random::<u64>());
        let logs = ["out", "err"].map(|kind| database.folder.join(format!("{name}.{kind}")));
        let [out, errors] = logs.each_ref().map(|log| std::fs::File::create(log).unwrap());
        let process = command.stdin(Stdio::piped()).stdout(out).stderr(errors).spawn().unwrap();
        Self { process, logs }
    }

    pub fn errors(&self) -> String {
        std::fs::read_to_string(&self.logs[1]).unwrap()
    }

    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.process.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    pub fn feed(mut self, input: &str) -> Self {
        self.process.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        self
    }

    pub fn end(mut self) -> Ended {
        eventually("the command ends", || self.process.try_wait().unwrap().is_some());
        let out = std::fs::read_to_string(&self.logs[0]).unwrap();
        Ended { code: self.process.wait().unwrap().code(), out, errors: self.errors() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
        if std::thread::panicking() {
            eprintln!("--- the command said ---\n{}", self.errors());
        }
    }
}

impl Ended {
    /// The output of a success.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, Some(0), "{}", self.errors);
        self.out
    }

    #[track_caller]
    pub fn failed(self, code: i32, phrase: &str) {
        assert_eq!(self.code, Some(code), "{}", self.errors);
        assert!(self.errors.contains(phrase), "no {phrase:?} in {}", self.errors);
    }
}

pub fn asktell(database: &Database, arguments: &[&str]) -> Ended {
    Running::start(database, database.command().args(arguments)).end()
}

fn define(database: &Database, fields: Value) {
    let definition = Study::definition(fields).to_string();
    std::fs::write(database.folder.join("study.json"), definition).unwrap();
}

/// `asktell run` on a shell script, whose `$1` is `x`.
fn run_script(database: &Database, options: &[&str], script: &str) -> Command {
    let mut command = database.command();
    command.args(["run", "study.json"]).args(options).args(["--", "sh", "-c", script, "sh", "{x}"]);
    command
}

fn start(database: &Database, options: &[&str], script: &str) -> Running {
    Running::start(database, &mut run_script(database, options, script))
}

/// The lines of a file in the scratch folder, if it exists.
fn lines(database: &Database, file: &str) -> Vec<String> {
    let text = std::fs::read_to_string(database.folder.join(file)).unwrap_or_default();
    text.lines().map(str::to_owned).collect()
}

fn go(database: &Database) {
    std::fs::write(database.folder.join("go"), "").unwrap();
}

/// The files in the scratch folder whose names begin so.
fn files(database: &Database, start: &str) -> Vec<PathBuf> {
    let all = std::fs::read_dir(&database.folder).unwrap().map(Result::unwrap);
    let named = all.filter(|file| file.file_name().to_string_lossy().starts_with(start));
    named.map(|file| file.path()).collect()
}

fn unsent(database: &Database) -> usize {
    files(database, "asktell-unsent").len()
}

fn trials(database: &Database) -> Vec<Value> {
    database.serve().study("s").trials()
}

fn states(trials: &[Value]) -> Vec<&str> {
    trials.iter().map(|trial| trial["state"].as_str().unwrap()).collect()
}
