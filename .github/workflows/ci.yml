name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  checks:
    runs-on: ubuntu-latest
    # As root in Debian, .ci/run can install Chromium, and the tests can switch to a second user.
    container:
      image: python:3.11-trixie
      # The sandbox needs namespaces and a /proc of its own.
      options: >-
        --init --security-opt seccomp=unconfined --security-opt apparmor=unconfined
        --security-opt systempaths=unconfined
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0 # The tests of upgrades run the released commits.
          persist-credentials: false
      - name: Let the tests read the history
        run: git config --system --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run
