#!/usr/bin/env bash
# Prints the path of a PgBouncer that keeps track of prepared statements, after installing one if there
# is none. Where the system's package is too old, it builds the source package of a later release.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/install.sh
built="$PWD/target/pgbouncer"

is_current() { [[ $1 =~ ([0-9]+)\.([0-9]+) ]] && ((BASH_REMATCH[1] > 1 || BASH_REMATCH[2] >= 21)); }

find_pgbouncer() {
  local program
  for program in "$(command -v pgbouncer || true)" /usr/sbin/pgbouncer "$built"; do
    if [ -x "$program" ] && is_current "$("$program" --version)"; then
      echo "$program"
      return
    fi
  done
  return 1
}

# apt checks the source's signature, and keeps its lists apart from the system's own.
build_from_source() (
  source /etc/os-release
  later="trixie main"
  [[ "$ID ${ID_LIKE:-}" != *ubuntu* ]] || later="noble universe"
  # shellcheck disable=SC2016
  mirror=$(apt-get indextargets --format '$(REPO_URI)' "Codename: ${UBUNTU_CODENAME:-$VERSION_CODENAME}" \
    "Component: main" | grep -E '/(debian|ubuntu(-ports)?)/$' | sed -n 1p)
  for package in build-essential pkg-config libevent-dev libssl-dev; do
    dpkg -s "$package" >/dev/null 2>&1 || install_package "$package"
  done
  folder=$(mktemp -d)
  trap 'rm -rf "$folder"' EXIT
  cd "$folder"
  mkdir -p lists/partial source "$(dirname "$built")"
  echo "deb-src $mirror $later" >sources.list
  apt=(apt-get -qq -o Dir::Etc::SourceList="$folder/sources.list" -o Dir::Etc::SourceParts=-
    -o Dir::State::Lists="$folder/lists" -o Dir::Cache="$folder" -o APT::Sandbox::User="$(id -un)")
  "${apt[@]}" update
  "${apt[@]}" source --download-only pgbouncer
  tar -xf pgbouncer_*.orig.tar.* -C source --strip-components 1
  echo "Building PgBouncer." >&2
  (cd source && ./configure --without-cares && make pgbouncer) >log 2>&1 || { cat log; exit 1; }
  mv source/pgbouncer "$built"
)

packaged_version() { LC_ALL=C apt-cache policy pgbouncer | grep Candidate; }

if ! find_pgbouncer >/dev/null; then
  if command -v apt-get >/dev/null && update_packages && ! is_current "$(packaged_version)"; then
    build_from_source
  else
    install_package pgbouncer pgbouncer pgbouncer
  fi
fi >&2
find_pgbouncer || { echo "Put PgBouncer 1.21 or later on PATH, then run this again." >&2; exit 1; }
