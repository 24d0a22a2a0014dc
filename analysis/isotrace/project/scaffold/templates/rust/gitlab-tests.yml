    # Only in this folder does cargo have isotrace as its runner.
    - (cd -- "$(dirname -- "$TARGET_LIST")/<< folder >>" && cargo test --release --no-fail-fast)
