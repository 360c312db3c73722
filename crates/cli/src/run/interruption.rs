//! Telling a program that was interrupted from one that has failed.

use std::process::ExitStatus;

/// `EX_TEMPFAIL`, with which a program asks to be tried again.
const TRY_AGAIN: i32 = 75;
const HANG_UP: i32 = 1;
const INTERRUPT: i32 = 2;
const KILL: i32 = 9;
const TERMINATE: i32 = 15;

/// Started with the program.
pub struct Watch {
    memory_kills: Option<u64>,
}

impl Watch {
    pub fn start() -> Self {
        Self { memory_kills: memory_kills() }
    }

    /// Whether this ending says nothing about the settings. Running out of memory does.
    pub fn was_interrupted(&self, status: ExitStatus) -> bool {
        match signal(status) {
            Some(HANG_UP | INTERRUPT | TERMINATE) => true,
            Some(KILL) => memory_kills() == self.memory_kills,
            _ => status.code() == Some(TRY_AGAIN),
        }
    }
}

/// A shell exits with 128 plus the signal that ended its last command.
fn signal(status: ExitStatus) -> Option<i32> {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return Some(signal);
    }
    status.code()?.checked_sub(128)
}

/// How many processes Linux has killed for want of memory, on the machine or in a control group.
fn memory_kills() -> Option<u64> {
    let counters = std::fs::read_to_string("/proc/vmstat").ok()?;
    counters.lines().find_map(|line| line.strip_prefix("oom_kill ")?.parse().ok())
}
