      # Only in this folder does cargo have isotrace as its runner.
      - name: Check the tests
        env:
          TARGET_LIST: << config >>
        run: |
          cd -- "$(dirname -- "$TARGET_LIST")/<< folder >>"
          cargo test --release --no-fail-fast
