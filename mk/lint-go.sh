#!/bin/sh
# gofmt and go vet on our Go. With --fix, reformats instead.
set -eu
cd "$(dirname "$0")/.."
modules="harness/go examples/go tests/go/module"
sources="$modules analysis/isotrace/project/scaffold/templates/go"

# shellcheck disable=SC2086
if [ "${1:-}" = --fix ]; then
    gofmt -w $sources
    exit
fi
echo gofmt
# shellcheck disable=SC2086
changes=$(gofmt -d $sources) && [ -z "$changes" ] || { echo "$changes"; exit 1; }

echo go vet
for module in $modules; do
    (cd "$module" && go vet ./...)
done
