//! Where the tasks work.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::Shell;

/// The top of the checkout.
pub(crate) fn root() -> &'static Path {
    let xtask = Path::new(env!("CARGO_MANIFEST_DIR"));
    xtask.ancestors().nth(2).unwrap_or(xtask)
}

/// A shell at the top of the checkout.
pub(crate) fn shell() -> Result<Shell> {
    let sh = Shell::new()?;
    sh.change_dir(root());
    Ok(sh)
}

/// Where cargo builds.
pub(crate) fn target_dir() -> PathBuf {
    root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

/// Where downloads and slow builds are kept. Every checkout shares it.
pub(crate) fn cache_dir() -> Result<PathBuf> {
    let configured = env::var_os("XDG_CACHE_HOME").filter(|dir| !dir.is_empty());
    let cache = configured
        .map(PathBuf::from)
        .or_else(|| Some(env::home_dir()?.join(".cache")))
        .context("there is no cache directory: set XDG_CACHE_HOME or HOME")?;
    Ok(cache.join("madstack"))
}

/// Makes `path` an empty directory, whatever it held.
pub(crate) fn fresh_dir(sh: &Shell, path: PathBuf) -> Result<PathBuf> {
    sh.remove_path(&path)?;
    Ok(sh.create_dir(path)?)
}
