# A tag such as v0.2.0 builds a wheel and an archive for each system, tries them, and drafts a release. Started by hand,
# it only builds.
name: Release
on:
  push:
    tags: ["v[0-9]*"]
  workflow_dispatch:
permissions:
  contents: read
defaults:
  run:
    shell: bash
jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # Zig links against glibc 2.17, so that the binary also runs on older systems than the runner.
          - {runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu, flags: --zig --compatibility manylinux2014}
          - {runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu, flags: --zig --compatibility manylinux2014}
          - {runner: macos-15-intel, target: x86_64-apple-darwin}
          - {runner: macos-15, target: aarch64-apple-darwin}
          - {runner: windows-2025, target: x86_64-pc-windows-msvc}
    runs-on: ${{ matrix.runner }}
    env:
      NAME: evalgate-${{ matrix.target }}
      # Lets the TLS library build on Windows without NASM.
      AWS_LC_SYS_PREBUILT_NASM: "1"
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Build
        env:
          RUSTUP_TOOLCHAIN: stable
        run: |
          rustup toolchain install stable --profile minimal
          python -m pip install maturin==1.17.1 ziglang==0.17.1
          maturin build --profile dist --out dist ${{ matrix.flags }}
          python -m pip install --target "$RUNNER_TEMP/installed" dist/*.whl
          mkdir "$NAME"
          cp "$RUNNER_TEMP"/installed/bin/evalgate* README.md LICENSE-APACHE LICENSE-MIT "$NAME"
      - name: Check that the binary is at most 45 MB
        run: test "$(cat "$NAME"/evalgate* | wc -c)" -le 45000000
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: test "$("$NAME/evalgate" --version)" = "evalgate ${GITHUB_REF_NAME#v}"
      - name: Try it
        run: |
          .ci/try-binary "$PWD/$NAME/evalgate"
          .ci/try-wheel dist/*.whl
      - name: Pack it
        run: |
          mkdir "$NAME/completions"
          "$NAME/evalgate" completions bash > "$NAME/completions/evalgate.bash"
          "$NAME/evalgate" completions zsh > "$NAME/completions/_evalgate"
          "$NAME/evalgate" completions fish > "$NAME/completions/evalgate.fish"
          "$NAME/evalgate" completions powershell > "$NAME/completions/evalgate.ps1"
          if [ "$RUNNER_OS" = Windows ]; then 7z a "dist/$NAME.zip" "$NAME"; else tar -czf "dist/$NAME.tar.gz" "$NAME"; fi
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ env.NAME }}
          path: dist
          if-no-files-found: error
  release:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum evalgate* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes evalgate* SHA256SUMS
