#!/bin/bash
# The command and the ibsim link against ibsim, OpenSM, infiniband-diags and tshark.
set -euo pipefail

cargo test --locked --workspace --test ibsim --test tshark -- --ignored
