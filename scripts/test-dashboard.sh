#!/usr/bin/env bash
# Checks the dashboard's types and style, and drives it in Chromium against target/debug/asktell.
# Installs what is missing: Node, Chromium and the Node packages.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/install.sh

command -v npm >/dev/null || install_package npm nodejs-npm node
command -v chromium >/dev/null || command -v chromium-browser >/dev/null ||
  command -v google-chrome >/dev/null || install_package chromium chromium chromium

if [ -z "${ASKTELL_BINARY:-}" ]; then
  cargo build --workspace --locked
  ASKTELL_BINARY="$(cd "${CARGO_TARGET_DIR:-target}" && pwd)/debug/asktell"
  export ASKTELL_BINARY
fi

cd crates/server/dashboard
[ node_modules/.package-lock.json -nt package-lock.json ] || npm ci --no-audit --no-fund
npm run --silent check
npm test --silent
