# `make test-rust`: what is too slow for `make test`, or needs crates.io and rustup's other targets.
.PHONY: test-rust

test-rust: setup-tests
	$(ISOTRACE) check --config examples/rust/isotrace.toml
	cd harness/rust && CARGO_TARGET_DIR=$(abspath $(BUILD))/cargo cargo test --locked --quiet
	$(BIN)/pytest -q tests/rust/slow_*.py
