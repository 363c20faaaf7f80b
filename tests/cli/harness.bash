# shellcheck shell=bash
# Runs shell tests. A script defines functions named test_SENTENCE and ends with run_tests. Each
# runs in an empty folder, and fails at its first failing command. ONLY=PREFIX picks some.
set -uo pipefail

fail() {
    printf '%s\n' "$*" >&2
    exit 1
}

# need COMMAND: skips the test if the command is missing, but never in CI.
need() {
    command -v "$1" >/dev/null && return
    echo "needs $1"
    [[ ${CI:-} == true ]] && exit 1
    exit 77
}

# exits STATUS COMMAND...: leaves what the command printed in $output.
exits() {
    local status=0
    output=$("${@:2}" 2>&1) || status=$?
    [[ $status == "$1" ]] || fail "status $status, not $1, from: ${*:2}"$'\n'"$output"
}

# says TEXT...: each is somewhere in $output.
says() {
    local text
    for text; do
        [[ $output == *"$text"* ]] || fail "no '$text' in: $output"
    done
}

equal() {
    [[ $1 == "$2" ]] || fail "got:"$'\n'"$1"$'\n'"wanted:"$'\n'"$2"
}

# code_blocks LANGUAGE PAGE: prints the Markdown page's examples in that language.
code_blocks() {
    awk -v opening="\`\`\`$1" '/^```/ { inside = $0 == opening; next } inside' "$2"
}

run_tests() {
    local name result=77
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    for name in $(compgen -A function "test_${ONLY:-}"); do
        mkdir "$scratch/$name"
        (
            set -eE
            trap '((BASH_SUBSHELL > 1)) || echo "line $LINENO: $BASH_COMMAND" >&2' ERR
            cd "$scratch/$name"
            "$name"
        )
        case $? in
        0) echo "[       OK ] $name" && result=$((result == 1)) ;;
        77) echo "[  SKIPPED ] $name" ;;
        *) echo "[  FAILED  ] $name" && result=1 ;;
        esac
    done
    return "$result"
}
