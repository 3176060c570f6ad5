#!/bin/bash
# Interleavings of the QNX and bare-metal events, and every pair of 16-bit stamps.
set -euo pipefail

# A directory of its own, because other flags would make cargo rebuild the workspace.
RUSTFLAGS="--cfg loom" cargo test --locked --target-dir target/loom \
    -p mad-os-qnx -p mad-os-bare-metal --test loom

cargo test --locked --release -p mad-osal --test wrapping -- --ignored
