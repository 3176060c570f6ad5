#!/bin/bash
# OpenSM, osmtest and infiniband-diags on the drop-in libibumad.
set -euo pipefail

# These tests mostly wait, so more of them can run than there are cores.
cargo test --locked --workspace --test opensm --test diags --test faults -- --ignored --test-threads 4
