//! Black-box tests: each drives the real `asktell` process over HTTP, on SQLite and on PostgreSQL.
//! `scripts/test.sh` runs them with a throwaway PostgreSQL.

#[macro_use]
mod harness;

mod archive;
mod command_line;
mod corrections;
mod durability;
mod errors;
mod first_loop;
mod idempotency;
mod leases;
mod observing;
mod openapi;
mod readme;
mod stopping;
mod studies;
mod suggesting;
mod workers;
