#!/bin/sh
# Stands in for any program. The last line that it prints is its result.
#   asktell run study.json --jobs 2 -- ./parabola.sh {x}
echo "trying x = $1"
awk -v x="$1" 'BEGIN { print (x - 1) ^ 2 }'
