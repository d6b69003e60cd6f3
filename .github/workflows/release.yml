# Builds the command and the wheel for six platforms, and runs the guides with each.
# A tag also makes a draft release of them. docs/installing.md says what has been checked.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    name: ${{ matrix.target }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        include:
          # The command needs the glibc of its runner, so Linux takes the oldest.
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu, python: x64 }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu, python: arm64 }
          - { runner: macos-15-intel, target: x86_64-apple-darwin, python: x64 }
          - { runner: macos-15, target: aarch64-apple-darwin, python: arm64 }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc, python: x64 }
          - { runner: windows-11-arm, target: aarch64-pc-windows-msvc, python: arm64 }
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
          architecture: ${{ matrix.python }}
      - uses: dtolnay/rust-toolchain@stable
        with:
          targets: ${{ matrix.target }}

      - name: Build the command
        run: cargo install --locked --path crates/echosift-cli --target "$TARGET" --root command
      - name: Check that the tag is its version
        if: github.ref_type == 'tag'
        run: test "$(command/bin/echosift --version)" = "echosift ${GITHUB_REF_NAME#v}"
      - name: Run the guides with the command
        run: PATH="$PWD/command/bin:$PATH" python scripts/run_guides.py --no-python
      - name: Pack the command
        run: |
          name=echosift-$TARGET
          mkdir dist "$name"
          cp -R command/bin/* README.md CHANGELOG.md LICENSE-APACHE LICENSE-MIT docs "$name"
          if [ "$RUNNER_OS" = Windows ]; then
            python -m zipfile -c "dist/$name.zip" "$name"
          else
            tar -czf "dist/$name.tar.gz" "$name"
          fi

      # One wheel serves every Python from 3.10 on. On Linux it is built in a manylinux container.
      - name: Build the wheel
        uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: "2_28"
          args: --release --locked --out dist --target-dir target/wheel
      - name: Run the guides with the wheel
        run: |
          python -m pip install dist/*.whl pandas scikit-learn
          python scripts/run_guides.py

      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.target }}
          path: dist
          if-no-files-found: error

  source:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
      - uses: actions/upload-artifact@v6
        with:
          name: source
          path: dist
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: [build, source]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          path: dist
          merge-multiple: true
      - name: Make a draft release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          (cd dist && sha256sum -- * > ../SHA256SUMS)
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes "See CHANGELOG.md." dist/* SHA256SUMS
