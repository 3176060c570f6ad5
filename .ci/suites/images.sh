#!/bin/bash
# The firmware under QEMU.
set -euo pipefail

for image in cortex-m4 embassy freertos manager riscv32 rtic; do
    cargo xtask run "$image"
done
