//! Black-box tests: each drives the real `asktell` process over HTTP, on SQLite and on PostgreSQL.
//! `scripts/test.sh` runs them with a throwaway PostgreSQL.

#[macro_use]
mod harness;

mod studies;
