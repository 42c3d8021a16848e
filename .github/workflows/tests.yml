name: Tests

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * 1" # Mondays
  workflow_dispatch:

permissions:
  contents: read

jobs:
  make:
    name: make ${{ matrix.target }}
    runs-on: ubuntu-latest
    timeout-minutes: 180
    strategy:
      fail-fast: false
      matrix:
        # Each change gets the quick tests. The weekly run, or one started by hand, gets all.
        target: ${{ fromJSON(contains(fromJSON('["push", "pull_request"]'), github.event_name) && '["test"]' || '["test", "test-slow", "test-install"]') }}
    container:
      # Debian, because Ubuntu has Chromium only as a snap.
      image: python:3.11-bookworm
      # The slow tests make network namespaces and mount a small disk. Ray needs shared memory.
      options: --privileged --init --shm-size 4g
    env:
      PIP_NO_CACHE_DIR: "1"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          fetch-depth: 0
      # The checkout belongs to another user, and the install test clones it.
      - run: git config --global --add safe.directory '*'
      - run: bash .ci/install-programs
      - run: make ${{ matrix.target }}
