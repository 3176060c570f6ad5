#!/bin/bash
# The simulated nodes, as OpenSM programs them and infiniband-diags reads them, and the layouts of
# attributes against Debian's headers.
set -euo pipefail

cargo test --locked --workspace --test simulated_nodes --test layouts -- --ignored
