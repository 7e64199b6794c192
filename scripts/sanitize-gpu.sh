#!/bin/sh
# Runs a CUDA build's C tests under each of compute-sanitizer's tools, and lists those that fail.
#
#     sanitize-gpu.sh BUILD [NAME...]    such as pagerank or mpi_paths; default: all
#
# $TOOLS narrows the tools. Each run's output is kept in BUILD/sanitized.
set -eu

build=$1
shift
[ $# -gt 0 ] || for program in "$build"/test_*; do
    set -- "$@" "${program##*/test_}"
done

# The tool's status can be 0 even though it could not run the program.
has_passed() { # LOG
    grep -q ' PASSED ' "$1" && ! grep -q ' FAILED ' "$1"
}

launch() { # NAME COMMAND...
    case $1 in
    mpi_*) shift && "$(dirname "$0")/../tests/mpi/launch.sh" 2 "$@" ;;
    *) shift && "$@" ;;
    esac
}

mkdir -p "$build/sanitized"
failed=
for tool in ${TOOLS:-memcheck racecheck synccheck}; do
    export KINHOP_GPU_SANITIZED="$tool" # for small cases, as on fibres
    # The path halving in weak components' tiles is a race that is meant, and CUB is not ours.
    skipped=
    [ "$tool" != racecheck ] ||
        skipped=$(printf ' --kernel-name-exclude kernel_substring=%s' sample_tiles 3cub)
    for name; do
        log=$build/sanitized/$name-$tool.log
        # Some tests never start CUDA, and some make its calls fail on purpose.
        # shellcheck disable=SC2086 # a word an option
        launch "$name" compute-sanitizer --tool "$tool" --error-exitcode 1 --require-cuda-init no \
            --report-api-errors no $skipped "$build/test_$name" >"$log" 2>&1 &&
            has_passed "$log" || failed="$failed $log"
        echo "$tool, $name: $(tail -n 1 "$log")"
    done
done
[ -z "$failed" ] || { echo "These failed:$failed" >&2 && exit 1; }
