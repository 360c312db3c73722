//! Black-box tests: each drives the real `asktell` process over HTTP, on SQLite and on PostgreSQL.
//! `scripts/test.sh` runs them with a throwaway PostgreSQL.

#[macro_use]
mod harness;

mod archive;
mod command_line;
mod corrections;
mod deployment;
mod durability;
mod errors;
mod faults;
mod first_loop;
mod idempotency;
mod identity;
mod insight;
mod lab;
mod leases;
mod legality;
mod methods;
mod metric_ranges;
mod monitoring;
mod observing;
mod openapi;
mod outages;
mod periodic;
mod pressure;
mod readme;
mod released;
mod settings;
mod stopping;
mod studies;
mod suggesting;
mod tokens;
mod workers;
