#!/bin/sh
# The whole loop with curl and jq: find the minimum of (x - 1)² + (y + 2)².
# Start `asktell serve`, then run this.
set -eu
url=${ASKTELL_URL:-http://127.0.0.1:8080}/v1

# The key makes curl's retries safe: a repeated request gets the first reply.
post() {
  key=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
  curl -fsS --retry 5 -H "Idempotency-Key: $key" -d "$2" "$url$1"
}

post /studies '{
  "name": "bowl",
  "parameters": [
    {"name": "x", "type": "float", "min": -5, "max": 5},
    {"name": "y", "type": "float", "min": -5, "max": 5}
  ],
  "objectives": [{"name": "height", "goal": "minimize"}],
  "budget": 25
}' >/dev/null

# `suggest` answers 409 once the budget is used up, which ends the loop.
while suggestion=$(post /studies/bowl/suggest '{}'); do
  # Your experiment goes here. With the ticket, its result cannot reach any other trial.
  result=$(printf %s "$suggestion" | jq '.trials[0] |
    {trial: .id, ticket, value: (.parameters | pow(.x - 1; 2) + pow(.y + 2; 2))}')
  post /studies/bowl/observe "$result" >/dev/null || { echo "not stored: $result" >&2; exit 1; }
done

curl -fsS "$url/studies/bowl/best" | jq '.trials[0] | {parameters, values}'
