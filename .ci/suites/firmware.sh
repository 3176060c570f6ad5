#!/bin/bash
# Cross builds, the firmware under QEMU, the no-panic proof, sizes, PowerPC and the tutorial.
set -euo pipefail

cargo fmt --all --check --manifest-path targets/firmware/Cargo.toml
cargo metadata --locked --format-version 1 --manifest-path targets/firmware/Cargo.toml >/dev/null
cargo build --locked -p xtask

# Much of each half keeps only one processor busy, so they run side by side.
(
    cargo xtask big-endian
    cargo xtask tutorial
    cargo test --locked -p mad-link-serial --features host
) >target/firmware-suite.log 2>&1 &
host_half=$!
trap 'cat target/firmware-suite.log' EXIT

cargo xtask cross
cargo xtask no-panic
cargo xtask size
for image in cortex-m4 embassy freertos manager riscv32 rtic; do
    cargo xtask run "$image"
done
wait "$host_half"
