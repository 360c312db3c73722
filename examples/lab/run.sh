#!/usr/bin/env bash
# A campaign by worksheet: past data in, five rounds of eight coatings, and an export.
# Needs a running `asktell serve`. Writes worksheet.csv, results.csv and coating.csv in the current folder.
set -euo pipefail
export LC_ALL=C
here=$(dirname "$0")
studies=${ASKTELL_URL:-http://127.0.0.1:8080}/v1/studies

call() {
  curl --silent --show-error --fail ${ASKTELL_TOKEN:+--oauth2-bearer "$ASKTELL_TOKEN"} "$@"
}

call "$studies" --data-binary "@$here/study.json" >/dev/null
call "$studies/coating/observe" --data-binary "@$here/past.csv" >/dev/null

for round in 1 2 3 4 5; do
  call "$studies/coating/suggest?format=csv" -d '{"count": 8}' >worksheet.csv
  awk -f "$here/measure.awk" worksheet.csv >results.csv
  call "$studies/coating/observe" --data-binary @results.csv >/dev/null
  printf 'Round %s\n%s\n\n' "$round" "$(cat results.csv)"
done

call "$studies/coating/trials?format=csv" >coating.csv
call "$studies/coating/best"
echo
