#!/bin/bash
# Cross builds, the no-panic proof, sizes, PowerPC and the tutorial.
set -euo pipefail

cargo fmt --all --check --manifest-path targets/firmware/Cargo.toml
cargo metadata --locked --format-version 1 --manifest-path targets/firmware/Cargo.toml >/dev/null
for task in cross no-panic size big-endian tutorial; do
    cargo xtask "$task"
done
