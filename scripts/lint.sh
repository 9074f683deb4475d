#!/usr/bin/env bash
# lint.sh check|format [FILE...]: with no files, everything that git tracks or would track.
# lint.sh install: only fetches the linters that Debian lacks.
set -euo pipefail

mode=$1
shift
if (($#)); then files=("$@"); else mapfile -t files < <(git ls-files --cached --others --exclude-standard); fi

# Runs a command over the files that match a pattern, if there are any. BATCH files go to each process.
each() {
    local pattern=$1
    shift
    printf '%s\n' "${files[@]}" | { grep -P "$pattern" || true; } |
        xargs -r -d '\n' -n "${BATCH:-10000}" -P "${JOBS:-1}" "$@"
}

# Debian keeps ESLint's modules here, where a Node.js from elsewhere does not look.
export NODE_PATH=${NODE_PATH:+$NODE_PATH:}/usr/share/nodejs

tools=${LINT_TOOLS:-build/lint-tools}
if [[ ! -x $tools/bin/mypy ]]; then
    "${PYTHON:-python3}" -m venv "$tools"
    "$tools/bin/pip" install -q -r scripts/lint-requirements.txt
fi

[[ $mode != install ]] || exit 0

if [[ $mode == format ]]; then
    each '\.(c|h|cu|cuh)$' clang-format -i
    each '\.py$' "$tools/bin/ruff" check -q --fix-only --select I
    each '\.py$' "$tools/bin/ruff" format -q
    each '\.js$' eslint -f unix --fix --quiet || true
    exit
fi

status=0
check() {
    echo "  LINT  ${2##*/}"
    each "$@" || status=1
}

check '\.(c|h|cu|cuh)$' clang-format --dry-run -Werror
check '\.sh$|^\.ci/run$' shellcheck
check '\.py$' "$tools/bin/ruff" check -q
check '\.py$' "$tools/bin/ruff" format -q --diff
check '^(?!tests/).*\.py$' "$tools/bin/mypy"
check '\.js$' eslint -f unix
# The page's scripts share one scope, so a change to any of them checks them all.
echo "  LINT  tsc"
each '\.(js|ts)$' sh -c 'tsc -p publish/dashboard/page' || status=1
check '^(?!tests/).*\.c$' cppcheck -q -j "${JOBS:-1}" --std=c11 --enable=warning,performance,portability \
    --error-exitcode=1 --inline-suppr -I. -D_GNU_SOURCE
echo "  LINT  clang-tidy"
# It compiles each file, so it leaves out those whose optional toolkit is missing.
mapfile -t files < <(printf '%s\n' "${files[@]}" | grep -v -x -F -f <(tr ' ' '\n' <<<"${LINT_WITHOUT_HEADERS:-}"))
# One file to a process: the analyser remembers names from the file before, and then reports faults at random.
# shellcheck disable=SC2016 # the inner shell expands these
BATCH=1 each '\.c$' bash -o pipefail -c \
    'clang-tidy --quiet "$@" -- -std=c11 -fopenmp $LINT_CPPFLAGS 2>&1 | sed "/^[0-9]* warnings* generated/d"' - || status=1
exit $status
