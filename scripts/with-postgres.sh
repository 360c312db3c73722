#!/usr/bin/env bash
# Runs a command with ASKTELL_TEST_POSTGRES_URL set to a throwaway PostgreSQL, which is installed if
# there is none and removed afterwards. If the variable is already set, that database is used.
#   scripts/with-postgres.sh COMMAND [ARGUMENT…]
# For tests that stop the database, `--control` in place of a command always starts a new one, prints
# its URL, and runs each line of input as arguments of pg_ctl.
set -euo pipefail
[ -z "${ASKTELL_TEST_POSTGRES_URL:-}" ] || [ "$1" = --control ] || exec "$@"

source "$(dirname "$0")/install.sh"

find_postgres() {
  local initdb
  for initdb in "$(command -v initdb || true)" /usr/lib/postgresql/*/bin/initdb /usr/pgsql-*/bin/initdb \
    /opt/homebrew/opt/postgresql*/bin/initdb /usr/local/opt/postgresql*/bin/initdb; do
    if [ -x "$initdb" ]; then
      dirname "$initdb"
      return
    fi
  done
  return 1
}

find_postgres >/dev/null || install_package postgresql postgresql-server postgresql@17
bin=$(find_postgres)
# For psql, which some tests compare with.
PATH="$PATH:$bin"

# In /tmp because another user may have to reach it, and TMPDIR may be private.
folder=$(mktemp -d /tmp/asktell-postgres.XXXXXX)
password=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "$password" >"$folder/password"

# PostgreSQL refuses to run as root.
as_owner() { (cd "$folder" && "$@"); }
if [ "$(id -u)" = 0 ]; then
  chown -R nobody "$folder"
  as_owner() { (cd "$folder" && setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups "$@"); }
fi

clean_up() {
  as_owner "$bin/pg_ctl" stop -D data -m immediate >/dev/null 2>&1 || true
  rm -rf "$folder"
}
trap clean_up EXIT

as_owner "$bin/initdb" -D data -U asktell --auth scram-sha-256 --pwfile password -E UTF8 --locale C --no-sync >/dev/null
for attempt in 1 2 3 4 5; do
  port=$((20000 + RANDOM % 10000))
  settings="-p $port -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c max_connections=500"
  as_owner "$bin/pg_ctl" start -D data -l log -w -o "$settings" >/dev/null && break
  [ "$attempt" != 5 ] || { cat "$folder/log" >&2; exit 1; }
done

export ASKTELL_TEST_POSTGRES_URL="postgres://asktell:$password@127.0.0.1:$port/postgres"
if [ "$1" = --control ]; then
  echo "$ASKTELL_TEST_POSTGRES_URL"
  while read -ra words; do
    as_owner "$bin/pg_ctl" "${words[@]}" -D data -l log -w -o "$settings" </dev/null >/dev/null
    echo done
  done
else
  "$@"
fi
