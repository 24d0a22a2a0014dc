# `make test-go`: what is too slow for `make test`.
.PHONY: test-go

test-go: setup-tests
	cd harness/go && go test . && GOARCH=arm64 go build .
	$(BIN)/pytest -q tests/go/slow_*.py
