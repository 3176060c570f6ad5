#!/bin/bash
# Interleavings of a shared stack and of the QNX and bare-metal events, every pair of 16-bit stamps,
# and the core as small targets build it.
set -euo pipefail

# A directory of its own, because other flags would make cargo rebuild the workspace.
RUSTFLAGS="--cfg loom" cargo test --locked --target-dir target/loom \
    -p mad-core -p mad-os-qnx -p mad-os-bare-metal --test loom

cargo test --locked --release -p mad-osal --test wrapping -- --ignored

cargo test --locked -p mad-core --no-default-features --features rmpp,sa --test stack
