#!/usr/bin/env bash
# Every case of the benchmark plans as one pass, and as boxes rather than a general map.
set -euo pipefail
: "${abs_top_srcdir:?}" "${abs_top_builddir:?}"

cases=0
while IFS= read -r line; do
    [[ $line =~ \"expression\":\ \"([^\"]*)\" ]] || continue
    arguments=("${BASH_REMATCH[1]}")
    while [[ $line =~ \"([a-z]+)\":\ \{\"dtype\":\ \"([a-z0-9]+)\",\ \"shape\":\ (\[[0-9, ]*\])(.*) ]]; do
        arguments+=("${BASH_REMATCH[1]}=${BASH_REMATCH[2]}${BASH_REMATCH[3]// /}")
        line=${BASH_REMATCH[4]}
    done
    report=$("$abs_top_builddir/bin/restride" explain --json "${arguments[@]}")
    if [[ $report != *'"temporary_bytes": 0,'* || $report == *'"kind": "general"'* ]]; then
        printf '%s\n' "${arguments[*]}" "$report"
        exit 1
    fi
    cases=$((cases + 1))
done <"$abs_top_srcdir/bench/cases.json"
echo "$cases cases"
((cases == $(grep -c '"name"' "$abs_top_srcdir/bench/cases.json") && cases >= 44))
