#!/bin/sh
# rustfmt and clippy on our Rust. With --fix, reformats instead.
set -eu
cd "$(dirname "$0")/.."
export CARGO_TARGET_DIR="$PWD/build/cargo" # harness/ goes into the wheel as it is

rustfmt_all() {
    find harness/rust examples/rust benchmarks analysis -name target -prune -o -name '*.rs' -print |
        xargs rustfmt --edition 2021 "$@"
}

if [ "${1:-}" = --fix ]; then
    rustfmt_all
    exit
fi
echo rustfmt
rustfmt_all --check

echo clippy
for folder in harness/rust examples/rust; do
    cargo clippy --quiet --locked --all-targets --manifest-path $folder/Cargo.toml -- --deny warnings
done
