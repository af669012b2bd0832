name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - uses: actions/cache@v6
        with:
          path: ~/.cache/huggingface
          key: models-${{ hashFiles('lib/capelab/study/settings.py', 'lib/capelab/detectors/registry.py') }}
      - run: bash .ci/run
