# Opt-in: start it by hand. It needs a self-hosted runner labelled `gpu`, with an NVIDIA driver and a
# CUDA toolkit, and for the benchmarks' peers CuPy and PyTorch. The runner needs no Rust.
name: GPU

on:
  workflow_dispatch:
    inputs:
      benchmarks:
        description: Run the benchmarks too
        type: boolean
        default: false

permissions:
  contents: read

jobs:
  bundle:
    runs-on: ubuntu-latest
    container: rust:1.95-bookworm
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - run: cargo xtask gpu-bundle
      # An artifact loses its files' modes, and an archive keeps them.
      - run: tar -cf gpu-bundle.tar -C target gpu-bundle
      - uses: actions/upload-artifact@v4
        with:
          name: gpu-bundle
          path: gpu-bundle.tar

  gpu:
    needs: bundle
    runs-on: [self-hosted, linux, gpu]
    timeout-minutes: 40
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: gpu-bundle
      - run: rm -rf gpu-bundle results && tar -xf gpu-bundle.tar
      - run: MANAGED_CUDA_REQUIRE=nvrtc,opencl gpu-bundle/run test
      - run: gpu-bundle/run sanitize-self-test
      - run: gpu-bundle/run sanitize
      - if: inputs.benchmarks
        run: gpu-bundle/run bench --out results
      - if: always() && inputs.benchmarks
        uses: actions/upload-artifact@v4
        with:
          name: benchmarks
          path: results
