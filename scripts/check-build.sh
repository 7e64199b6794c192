#!/bin/sh
# Checks that a release build exports only kinhop_*, and that its command ranks a graph, with or
# without a GPU's driver.
#
#     check-build.sh FOLDER
set -eu

fail() {
    echo "$1" >&2
    exit 1
}

exported=$(nm --dynamic --defined-only --format=just-symbols "$1/libkinhop.so")
echo "$exported" | grep -qx kinhop_pagerank || fail "The library does not export kinhop_pagerank."
if echo "$exported" | grep -v '^kinhop_'; then
    fail "The library exports the symbols above."
fi

"$1/kinhop" devices
ranks=$(printf '1 2\n2 3\n3 4\n4 1\n' | "$1/kinhop" pagerank - --alpha 0.5 --top 1)
[ "$ranks" = "$(printf 'vertex\trank\n1\t0.25')" ] || fail "A ring of four was ranked: $ranks"
