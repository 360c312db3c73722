//! The `asktell` command.

mod serve;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Ask/tell Bayesian optimization as a service.
#[derive(Parser)]
#[command(name = "asktell", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the HTTP service.
    Serve(serve::Options),
}

fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Serve(options) => serve::run(options),
    };
    result.map_or_else(
        |error| {
            eprintln!("asktell: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
