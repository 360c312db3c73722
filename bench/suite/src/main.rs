//! Runs whole studies in process on a wide set of problems, to tune and time the optimiser.

mod arguments;
mod axis;
mod baseline;
mod compare;
mod draw;
mod hypervolume;
mod latency;
mod problems;
mod record;
mod run;
mod search;
mod study;
mod task;
mod tune;
mod variants;

use std::process::ExitCode;

const USAGE: &str = "usage:
  asktell-bench run OUT.jsonl [--groups a,b] [--only name,…] [--seeds 3] [--first-seed 0] [--threads N]
                              [--strategy JSON] [--constants JSON] [--data FOLDER] [--trace]
  asktell-bench tune --data FOLDER [--groups a,b] [--seeds 3] [--first-seed 0] [--threads N]
                     [--strategy JSON] [--constants JSON]
  asktell-bench compare BASE.jsonl [OTHER.jsonl…] [--problems]
  asktell-bench time [--only case,…] [--rounds 15] [--strategy JSON]";

fn main() -> ExitCode {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let result = match words.first().map(String::as_str) {
        Some("run") => run::command(&words[1..]),
        Some("compare") => compare::command(&words[1..]),
        Some("tune") => tune::command(&words[1..]),
        Some("time") => latency::command(&words[1..]),
        _ => Err(USAGE.into()),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}
