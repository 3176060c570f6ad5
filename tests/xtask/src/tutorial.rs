//! Does what `docs/tutorial.md` tells its reader to do.

use std::fmt::Write;

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::cross::CORTEX_M4;
use crate::{places, sysroot};

/// The target may come from a sysroot of ours, and nothing may outlive the script.
const PREAMBLE: &str = "rustup() { :; }\ntrap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n";

/// A block of `sh` is run, and one of `text` must be in the output. Any other is a file, which the
/// words before it end by naming.
pub(crate) fn follow(sh: &Shell) -> Result<()> {
    let page = sh.read_file("docs/tutorial.md")?;
    let (mut script, mut expected) = (String::from(PREAMBLE), Vec::new());
    let pieces: Vec<_> = page.split("```").collect();
    for [before, block] in pieces.as_chunks().0 {
        let (language, body) = block.split_once('\n').unwrap_or_default();
        let file = before.rsplit('`').nth(1).unwrap_or_default();
        match language {
            "sh" => script += body,
            "text" => expected.push(body.trim_end()),
            _ => writeln!(
                script,
                "install -D -m 644 /dev/stdin {file} <<'END'\n{body}END"
            )?,
        }
    }

    // Inside the checkout, the new crates would be taken for members of its workspace.
    let (folder, root) = (sh.create_temp_dir()?, places::root());
    let _there = sh.push_dir(folder.path());
    cmd!(sh, "ln --symbolic {root} madstack").run()?;
    let sysroot = sysroot::prepare(&[CORTEX_M4])?.pop().flatten();
    let flag = sysroot.map(|sysroot| format!("--sysroot={}", sysroot.display()));
    let output = cmd!(sh, "timeout 900 bash -ec {script}")
        .secret()
        .envs(flag.map(|flag| ("CARGO_TARGET_THUMBV7EM_NONE_EABIHF_RUSTFLAGS", flag)))
        .env("CARGO_TARGET_DIR", places::target_dir().join("tutorial"))
        .read()?;
    println!("{output}");
    ensure!(!expected.is_empty(), "the tutorial shows no output");
    for text in expected {
        ensure!(output.contains(text), "the tutorial promises:\n{text}");
    }
    Ok(())
}
