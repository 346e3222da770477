name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: bash .ci/run

  # Most tests judge with Linux tools. These jobs run the rest, and build with the system's own compiler.
  native:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: windows-2022, python: "3.10" }
          - { os: windows-2025, python: "3.13" }
          - { os: macos-14, python: "3.11" }
          - { os: macos-15, python: "3.13", archflags: "-arch arm64 -arch x86_64" }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - name: Install
        run: |
          python -m pip install --upgrade pip
          python -m pip install ".[tools]" --group test
      - name: Test
        run: python -m pytest tests/test_archive.py tests/test_config.py tests/test_platform_native.py
      - name: Build, install and import the split example
        env:
          ARCHFLAGS: ${{ matrix.archflags }}
        run: |
          wheelset build examples/framework -o dist --verify
          wheelset check dist/*.whl
          python -m pip install dist/*.whl
          python -c "import framework; assert framework.dot((1, 2, 3), (4, 5, 6)) == 32"
          framework-bench
