#!/usr/bin/env bash
# Runs every test, on SQLite and on a throwaway PostgreSQL, after installing what is missing.
# Arguments go to `cargo test`: `scripts/test.sh leases` runs the tests with that in their name.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/install.sh

command -v cc >/dev/null || install_package build-essential gcc gcc
command -v curl >/dev/null || install_package curl curl curl
command -v ps >/dev/null || install_package procps procps-ng procps
command -v lsof >/dev/null || install_package lsof lsof lsof
command -v openssl >/dev/null || install_package openssl openssl openssl
command -v sqlite3 >/dev/null || install_package sqlite3 sqlite sqlite
scripts/find-pgbouncer.sh >/dev/null
PATH="$PATH:${CARGO_HOME:-$HOME/.cargo}/bin"
if ! command -v cargo >/dev/null; then
  echo "Install Rust 1.95 or later from https://rustup.rs, then run this again." >&2
  exit 1
fi

# One test runs curl as the user `nobody`. The build comes first, since sudo soon forgets a password.
if [ "$(id -u)" != 0 ] && [ $# = 0 ]; then
  cargo test --workspace --all-targets --locked --no-run
  sudo -u nobody -p "A test needs a second user. Password for %p: " true
fi
scripts/with-postgres.sh cargo test --workspace --all-targets --locked --no-fail-fast "$@"
[ $# != 0 ] || scripts/test-python.sh
[ $# -gt 0 ] || scripts/test-dashboard.sh
