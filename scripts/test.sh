#!/usr/bin/env bash
# Runs every test, on SQLite and on a throwaway PostgreSQL, after installing what is missing.
# Arguments go to `cargo test`: `scripts/test.sh leases` runs the tests with that in their name.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/install.sh

command -v cc >/dev/null || install_package build-essential gcc gcc
command -v curl >/dev/null || install_package curl curl curl
command -v ps >/dev/null || install_package procps procps-ng procps
PATH="$PATH:${CARGO_HOME:-$HOME/.cargo}/bin"
if ! command -v cargo >/dev/null; then
  echo "Install Rust 1.95 or later from https://rustup.rs, then run this again." >&2
  exit 1
fi

scripts/with-postgres.sh cargo test --workspace --all-targets --locked --no-fail-fast "$@"
[ $# != 0 ] || scripts/test-python.sh
[ $# -gt 0 ] || scripts/test-dashboard.sh
