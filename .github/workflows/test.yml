name: test

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: make test
      - run: sudo apt-get update && sudo apt-get install --yes --no-install-recommends libreoffice-calc
      - run: make test-slow
