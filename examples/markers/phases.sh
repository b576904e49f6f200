#!/bin/sh
# The steps of a script as regions.
#
#   jobwatt run -- ./phases.sh
set -eu

data=$(mktemp)
trap 'rm -f "$data"' EXIT

jobwatt mark begin generate
seq 500000 >"$data"
jobwatt mark end generate

jobwatt mark begin compress
gzip -c "$data" | wc -c
jobwatt mark end compress
