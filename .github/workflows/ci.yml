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
          # The last is the default, and the one for which the tests install torch.
          python-version: |
            3.10
            3.12
            3.13
            3.11
      - name: Install nvcc
        run: |
          curl -fsSL -o "$RUNNER_TEMP/keyring.deb" https://developer.download.nvidia.com/compute/cuda/repos/ubuntu2404/x86_64/cuda-keyring_1.1-1_all.deb
          sudo dpkg -i "$RUNNER_TEMP/keyring.deb"
          sudo apt-get update -qq
          sudo apt-get install -y -qq cuda-nvcc-13-0 cuda-cudart-dev-13-0 cuda-cuobjdump-13-0
          echo /usr/local/cuda/bin >> "$GITHUB_PATH"
      - run: bash .ci/run

  # Most tests judge with Linux tools. These jobs run the rest, and build with the system's own compiler.
  native:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: windows-2022, python: "3.10" }
          - { os: windows-2025, python: "3.13" }
          - { os: macos-15-intel, python: "3.11" }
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
        run: python -m pytest tests/archive/test_archive.py tests/wheel/test_manifest.py tests/host/test_storage.py tests/config/test_config.py tests/produce/extensions/test_native.py
      - name: Build, install and import the split example
        env:
          ARCHFLAGS: ${{ matrix.archflags }}
        run: |
          wheelset build examples/framework -o dist --verify
          wheelset check dist/*.whl
          python -m pip install dist/*.whl
          python -c "import framework; assert framework.dot((1, 2, 3), (4, 5, 6)) == 32"
          framework-bench
