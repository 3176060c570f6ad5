#!/bin/bash
# MADs, RMPP, CM and RC against Debian's kernel with soft-RoCE, under QEMU.
set -euo pipefail
cargo xtask kernel
