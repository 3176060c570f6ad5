#!/bin/bash
# The C libraries: under valgrind and QEMU, beneath OpenSM, and built for QNX.
set -euo pipefail

# Only a build that aborts has the panic handler and the critical section.
cargo clippy --locked --package mad-c --features standalone --profile c-library-debug -- -D warnings
cargo test --locked --workspace --test c -- --ignored
