name: Constant time

on:
  push:
  pull_request:

permissions:
  contents: read
  security-events: write # for the upload to code scanning
  actions: read # for the same, in a private repository

jobs:
  isotrace:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install isotrace
        env:
          # What pip installs isotrace from. It is not on PyPI, so never give the bare name.
          ISOTRACE_SOURCE: << source >>
        run: |
          if [ -z "$ISOTRACE_SOURCE" ]; then
            echo "::error::In this workflow's file, set ISOTRACE_SOURCE to the URL that pip installs isotrace from." \
              "The repository variable ISOTRACE_SOURCE also serves, but a pull request from a fork does not get it."
            exit 2
          fi
          python -m pip install -- "$ISOTRACE_SOURCE"
      - name: Install Valgrind
        run: |
          sudo apt-get update
          sudo apt-get install --yes --no-install-recommends valgrind
<< check >>
