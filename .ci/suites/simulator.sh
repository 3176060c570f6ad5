#!/bin/bash
# The simulated nodes, as OpenSM programs them and infiniband-diags reads them.
set -euo pipefail

cargo test --locked --package mad-interop --test simulated_nodes -- --ignored
