#!/usr/bin/env bash
# Measures a command, and compares it with a baseline that is kept from one CI job to the next.
#
#   check-energy.sh [--update] FOLDER COMMAND...
#
# FOLDER holds the baseline. With --update, as on the main branch, this run becomes the baseline and
# no limit applies. The comparison goes to standard output as Markdown, and the command's output to
# standard error. The exit status is 3 for a regression, or the command's own if that failed.
set -euo pipefail

limits=${ENERGY_LIMITS:-energy=5%}
rounds=${ENERGY_ROUNDS:-5}

update=false
if [[ ${1:-} == --update ]]; then
    update=true
    shift
fi
if (($# < 2)); then
    echo "usage: $0 [--update] FOLDER COMMAND..." >&2
    exit 2
fi
folder=$1
shift
baseline=$folder/baseline
current=$folder/current

rm -rf -- "$current"
jobwatt run --out "$folder" --run-id current --rounds "$rounds" --warmup-rounds 1 -- "$@" >&2

compare() { jobwatt compare "$@" -- "$baseline" "$current"; }

if [[ ! -d $baseline ]]; then
    echo "There is no baseline yet, so no limit was checked."
elif $update; then
    compare --format markdown || echo "The old baseline could not be compared, and is replaced."
elif [[ $(compare --format json) =~ \"(hardware|coverage|basis)-differs\" ]]; then
    compare --format markdown
    printf '\nThe baseline is from other hardware or other sensors, so no limit was checked.\n'
else
    compare --format markdown --fail-above "$limits"
fi

if $update; then
    rm -rf -- "$baseline"
    mv -- "$current" "$baseline"
fi
