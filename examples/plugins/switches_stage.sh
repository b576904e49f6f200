#!/bin/sh
# Stages how often this node's CPUs switched between threads while the job ran.
set -eu

for option; do
  case $option in
    --pre | --post) phase=$option ;;
    --outputfile=*) staged=${option#*=} ;;
  esac
done

now=$(awk '$1 == "ctxt" { print $2 }' /proc/stat)
if [ "$phase" = --pre ]; then
  echo "$now" >"$staged"
else
  read -r before <"$staged"
  echo "$((now - before))" >"$staged"
fi
