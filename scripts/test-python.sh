#!/usr/bin/env bash
# Checks all Python code with ruff and mypy, then runs the client's tests and the examples against
# the real server. What they need is installed in target/venv. Arguments go to pytest.
# ASKTELL_BINARY names a binary to use in place of a fresh build.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/install.sh

command -v curl >/dev/null || install_package curl curl curl
command -v jq >/dev/null || install_package jq jq jq

venv=$PWD/target/venv
requirements=clients/python/tests/requirements.txt
if ! cmp -s "$requirements" "$venv/requirements.txt" || ! "$venv/bin/python" -c 'import asktell'; then
  make_venv "$venv"
  "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile \
    --requirement "$requirements" --editable clients/python
  cp "$requirements" "$venv/requirements.txt"
fi

if [ -z "${ASKTELL_BINARY:-}" ]; then
  cargo build --workspace --locked
  export ASKTELL_BINARY=${CARGO_TARGET_DIR:-target}/debug/asktell
fi

status=0
"$venv/bin/ruff" check || status=1
"$venv/bin/ruff" format --check || status=1
"$venv/bin/mypy" || status=1
"$venv/bin/pytest" --quiet clients/python/tests "$@" || status=1
exit $status
