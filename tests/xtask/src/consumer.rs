//! A user's first firmware crate, which shares no manifest or lock file with this checkout.

use anyhow::Result;
use xshell::Shell;

use crate::cross::CORTEX_M4;
use crate::places;
use crate::sysroot;

/// As a static library with no allocator, it builds only if nothing beneath it needs one.
const MANIFEST: &str = r#"
[package]
name = "consumer"
edition = "2024"

[lib]
path = "lib.rs"
crate-type = ["staticlib"]

[workspace]

[dependencies]
"#;

const SOURCE: &str = r#"
#![no_std]

use mad_core::{AgentConfig, AgentSlot, Config, Slot, Stack};

#[unsafe(no_mangle)]
extern "C" fn registers_an_agent() -> bool {
    let (mut slots, mut agents) = ([Slot::EMPTY; 8], [AgentSlot::EMPTY; 1]);
    Stack::new(Config::default(), &mut slots, &mut agents)
        .is_ok_and(|mut stack| stack.register(AgentConfig::client()).is_ok())
}

#[panic_handler]
fn halt(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
"#;

pub(crate) fn build(sh: &Shell, url: &str) -> Result<()> {
    let folder = places::fresh_dir(sh, places::target_dir().join("consumer"))?;
    let manifest = folder.join("Cargo.toml");
    let dependency = format!("mad-core.git = {url:?}\n");
    sh.write_file(&manifest, format!("{MANIFEST}{dependency}"))?;
    sh.write_file(folder.join("lib.rs"), SOURCE)?;
    sysroot::cargo(sh, "build", &[CORTEX_M4])?
        .arg("--manifest-path")
        .arg(manifest)
        .env("CARGO_TARGET_DIR", places::target_dir())
        // As in this workspace, so that the macros built for it serve here too.
        .arg("--config=profile.dev.package.'*'.debug=false")
        .run()?;
    Ok(())
}
