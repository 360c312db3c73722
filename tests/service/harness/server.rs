//! A running `asktell serve`. Dropping it is a `kill -9`.

use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use rustix::process::{Pid, WaitOptions, waitpid};

use super::database::unique_name;
use super::{Client, eventually};

pub struct Server {
    pub process: Child,
    client: Client,
    log: PathBuf,
}

impl Server {
    /// Runs a `serve` command and waits until it listens.
    pub fn start(mut command: Command, folder: &Path) -> Self {
        let log = folder.join(format!("{}.log", unique_name()));
        let process = command.stderr(std::fs::File::create(&log).unwrap()).spawn().unwrap();
        let mut server = Self { process, client: Client::new(""), log };
        eventually("the server listens", || {
            assert!(server.process.try_wait().unwrap().is_none(), "the server has exited");
            let log = server.log();
            let url =
                log.split_once("listening on ").and_then(|(_, rest)| rest.split_once(['\n', '"']));
            url.map(|(url, _)| server.client = Client::new(url)).is_some()
        });
        server
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    /// Sends `STOP` and waits for it: on a busy machine, threads run on for a while.
    pub fn freeze(&self) {
        self.signal("STOP");
        waitpid(Pid::from_raw(self.process.id() as i32), WaitOptions::UNTRACED).unwrap();
    }

    /// Sends a signal such as `TERM` or `CONT`.
    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.process.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }
}

impl std::ops::Deref for Server {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
        if std::thread::panicking() {
            eprintln!("--- server log ---\n{}", self.log());
        }
    }
}
