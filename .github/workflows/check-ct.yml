name: Constant time

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

# Each make target installs what it needs.
jobs:
  check-ct:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
      security-events: write # for the upload to code scanning
      actions: read # for the same, in a private repository
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      # It writes the annotations and the job summary itself.
      - run: make check-ct GATE_OPTIONS=--sarif-omit-suppressed
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: check-ct
          path: build/check-ct.*
      # In a private copy that has code scanning, delete the line that says `private`.
      - if: >-
          !cancelled() && hashFiles('build/check-ct.sarif')
          && !github.event.repository.private
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: build/check-ct.sarif

  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.14"] # the oldest and the newest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: make test test-slow PYTHON=python${{ matrix.python }}
        env:
          ISOTRACE_REQUIRE_PACKAGES: "1"
      - if: ${{ !cancelled() }}
        run: make lint PYTHON=python${{ matrix.python }}
