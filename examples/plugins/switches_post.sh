#!/bin/sh
# Adds up the lines of the nodes, in RUR's list form.
set -eu

for option; do
  case $option in
    --inputfile=*) gathered=${option#*=} ;;
    --outputfile=*) summary=${option#*=} ;;
  esac
done

total=0
while read -r switches; do total=$((total + switches)); done <"$gathered"
echo "['context_switches', $total]" >"$summary"
