#!/usr/bin/env bash
# Installs each package outside the checkout and runs the main job with it: the crates as
# `cargo package` builds them, `cargo install --git` of the latest commit, and the Python wheel.
# It reuses the dependencies that this checkout has built in the dev profile.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/install.sh
command -v curl >/dev/null || install_package curl curl curl

top=$PWD
target=$(mkdir -p "${CARGO_TARGET_DIR:-target}" && cd "${CARGO_TARGET_DIR:-target}" && pwd)
version=$(cargo pkgid | sed 's/.*[#@]//')
scratch=$(mktemp -d)
server=
# Cargo takes what it built from this checkout for a build of the git commit, and the reverse.
forget_own_crates() {
  cargo clean --quiet --manifest-path "$top/Cargo.toml" --target-dir "$target" -p asktell -p asktell-core -p asktell-server
}
trap '[ -z "$server" ] || kill "$server" || true; rm -rf "$scratch"; forget_own_crates' EXIT
# Unoptimised, the two builds take a fraction of the time.
build=(--target-dir "$target" --config=profile.dev.package.asktell-{core,server}.opt-level=0)
unset "${!ASKTELL_@}"
export no_proxy=127.0.0.1

# Tunes a program with a binary, then serves that study, its dashboard and the Python client.
main_job() {
  local binary=$1 url= path
  cd "$(mktemp -d "$scratch/job.XXXXXX")"
  cp "$top"/examples/program/* .
  "$binary" run study.json --jobs 2 -- ./parabola.sh '{x}' 2>run.log | tee best
  awk '$1 == "x" && ($2 - 1) ^ 2 < 0.02 ^ 2 { found = 1 } END { exit !found }' best

  "$binary" serve --listen 127.0.0.1:0 2>serve.log &
  server=$!
  until [ -n "$url" ]; do
    sleep 0.1
    kill -0 "$server"
    url=$(sed -n 's/.*listening on \([^" ]*\).*/\1/p' serve.log)
  done
  curl -fsS "$url/" >page.html
  grep -o 'assets/[^"]*' page.html >paths
  for path in $(cat paths) docs/ openapi.json v1/studies/parabola/best; do
    curl -fsS -o /dev/null "$url/$path"
  done
  ASKTELL_URL=$url "$scratch/venv/bin/python" - <<'END'
import importlib.resources
import asktell

assert importlib.resources.files("asktell").joinpath("py.typed").is_file()
study = asktell.Client().load_study("parabola")
study.edit(budget=23)
for trial in study.trials():
    trial.observe((trial.parameters["x"] - 1) ** 2)
assert study.refresh().data["counts"]["completed"] == 23
END
  kill "$server"
  wait "$server"
  server=
  cd "$top"
}

echo "== The wheel"
make_venv "$scratch/venv"
pip=("$scratch/venv/bin/python" -m pip --quiet --disable-pip-version-check)
"${pip[@]}" wheel --no-deps --wheel-dir "$scratch" ./clients/python
"${pip[@]}" install --no-index "$scratch/asktell-$version-py3-none-any.whl"

echo "== The crates"
cargo package --workspace --locked --allow-dirty --no-verify --target-dir "$scratch"
patches=()
for crate in asktell-core asktell-server asktell; do
  tar -xzmf "$scratch/package/$crate-$version.crate" -C "$scratch"
  test -s "$scratch/$crate-$version/LICENSE"
  [ "$crate" = asktell ] || patches+=(--config "patch.crates-io.$crate.path='$scratch/$crate-$version'")
done
(cd "$scratch/asktell-$version" && cargo build "${build[@]}" "${patches[@]}")
cp "$target/debug/asktell" "$scratch/from-crates"
main_job "$scratch/from-crates"

echo "== cargo install --git"
forget_own_crates
(cd "$scratch" && cargo install --locked --debug "${build[@]}" --root installed \
  --git "file://$top" --rev "$(git -C "$top" rev-parse HEAD)" asktell)
main_job "$scratch/installed/bin/asktell"

echo "All three packages work."
