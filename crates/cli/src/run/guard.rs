//! Making sure that no program outlives its run.
//!
//! Each program leads a process group, which is signalled as a whole. For a run that is killed
//! outright, a second process reads which groups are alive from a pipe, and kills them when it closes.

use std::collections::HashSet;
use std::io::{self, Write};
use std::process::{Child, Command, ExitCode, Stdio};
use std::sync::{Mutex, PoisonError};

const ARGUMENT: &str = "--guard-process-groups";

pub fn is_this_process() -> bool {
    std::env::args_os().nth(1).is_some_and(|argument| argument == ARGUMENT)
}

/// The guard's own `main`.
pub fn watch() -> ExitCode {
    let mut groups = HashSet::new();
    for line in io::stdin().lines().map_while(Result::ok) {
        match line.split_at_checked(1).map(|(sign, group)| (sign, group.parse::<u32>())) {
            Some(("+", Ok(group))) => groups.insert(group),
            Some(("-", Ok(group))) => groups.remove(&group),
            _ => return ExitCode::FAILURE,
        };
    }
    groups.into_iter().for_each(|group| signal(group, Signal::Kill));
    ExitCode::SUCCESS
}

pub struct Guard(Mutex<Child>);

impl Guard {
    pub fn start() -> io::Result<Self> {
        let mut command = isolated(std::env::current_exe()?);
        command.arg(ARGUMENT).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        command.spawn().map(|process| Self(process.into()))
    }

    pub fn add(&self, program: &Child) {
        self.tell('+', program);
    }

    /// Kills whatever the program has left behind.
    pub fn remove(&self, program: &Child) {
        signal(program.id(), Signal::Kill);
        self.tell('-', program);
    }

    /// Kills the groups that are still alive.
    pub fn dismiss(&self) {
        // Waiting closes the pipe first.
        let _ = self.0.lock().unwrap_or_else(PoisonError::into_inner).wait();
    }

    fn tell(&self, sign: char, program: &Child) {
        let mut guard = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        match &mut guard.stdin {
            // A run goes on without its guard, since it ends its programs itself if it can.
            Some(pipe) => drop(pipe.write_all(format!("{sign}{}\n", program.id()).as_bytes())),
            None => signal(program.id(), Signal::Kill),
        }
    }
}

/// A command that leads its own process group and inherits no credentials.
pub fn isolated(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(program);
    for name in super::environment::withheld() {
        command.env_remove(name);
    }
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    command
}

pub enum Signal {
    Terminate,
    Kill,
}

/// Signals a process group, which may be gone already.
#[cfg(unix)]
pub fn signal(group: u32, signal: Signal) {
    use rustix::process::{self, Pid};
    let signal = match signal {
        Signal::Terminate => process::Signal::TERM,
        Signal::Kill => process::Signal::KILL,
    };
    // To the system, group 1 means every process.
    if let Some(group) = i32::try_from(group).ok().filter(|&id| id > 1).and_then(Pid::from_raw) {
        let _ = process::kill_process_group(group, signal);
    }
}

/// There are no groups here: only the program itself is killed, by its thread.
#[cfg(not(unix))]
pub fn signal(_: u32, _: Signal) {}
