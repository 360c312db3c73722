#!/bin/bash
# The table in docs/strategies.md: each method's regret against the default on a group that suits
# it, and its time at 100 results in 6 dimensions. Usage: bench/strategies.sh [SEEDS] [PATTERN]
set -euo pipefail
bench=${ASKTELL_BENCH:-target/release/asktell-bench}
seeds=${1:-3}
runs=$(mktemp -d)
trap 'rm -r "$runs"' EXIT

measure() {
    "$bench" run "$runs/$1.jsonl" --groups "$2" --seeds "$seeds" --strategy "$3" 2>/dev/null
}

echo "strategy | group | regret ratio ± standard error | first ms | later ms"
grep -E "${2:-.}" <<'METHODS' |
classic {}
classic {"acquisition":"ei"}
classic {"acquisition":"pi"}
classic {"acquisition":"ucb"}
parallel {"acquisition":"thompson"}
noisy {"acquisition":"kg"}
parallel {"batch":"qei"}
parallel {"batch":"constant_liar"}
parallel {"batch":"local_penalization"}
classic {"inference":"mle"}
classic {"optimizer":"cmaes"}
high {"model":"additive"}
high {"model":"rembo"}
high {"model":"alebo"}
high {"model":"deep_kernel"}
high {"inference":"mcmc"}
- {"model":"sparse"}
- {"model":"random_features"}
METHODS
    while read -r group strategy; do
        ratio=-
        if [ "$group" != - ]; then
            [ -e "$runs/$group.jsonl" ] || measure "$group" "$group" '{}'
            measure method "$group" "$strategy"
            ratio=$("$bench" compare "$runs/$group.jsonl" "$runs/method.jsonl" |
                awk '$1 == "method" && !seen++ { print $3, "±", $4 }')
            rm "$runs/method.jsonl"
        fi
        times=$("$bench" time --only n100-d6 --rounds 7 --strategy "$strategy" | awk 'END { print $2, "|", $4 }')
        echo "$strategy | $group | $ratio | $times"
    done
