//! The proof that no public operation of the OSAL or the core can panic.

use anyhow::{Context, Result, ensure};
use xshell::Shell;

use crate::cross::CORTEX_M4;
use crate::firmware;

/// The function that the panic handler calls, and that nothing defines.
const MISSING: &str = "undefined symbol: a_panic_is_reachable";

pub(crate) fn prove(sh: &Shell) -> Result<()> {
    let link = |features, level| {
        let cargo = firmware::cargo(sh, "build", "proof", CORTEX_M4)?
            .env("CARGO_PROFILE_RELEASE_OPT_LEVEL", level);
        anyhow::Ok(cargo.args(["--bin=no-panic", "--features", features]))
    };
    for level in ["s", "z"] {
        let linked = link("everything", level)?.run();
        linked.context("a panic is reachable, or a new trait has no stand-in")?;
        println!("No panic is reachable at opt-level {level}.");
    }

    let planted = link("everything,planted-panic", "z")?
        .ignore_status()
        .read_stderr()?;
    ensure!(
        planted.contains(MISSING),
        "the proof did not find a planted panic"
    );
    println!("A planted panic fails the link.");
    Ok(())
}
