//! Finding our libibumad, and having programs load it.

use std::env;
use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::process;

/// The name that Cargo gives it.
const FILE: &str = "libmadstack_umad.so";
/// Its folder under a prefix. In `lib` itself, `ldconfig` would read its soname and give it to
/// every program on the machine.
const INSTALLED: &str = "lib/madstack";
/// The name that programs ask for.
const SONAME: &str = "libibumad.so.3";

/// Puts the library in `directory`, and gives an `LD_LIBRARY_PATH` that starts there.
pub(super) fn search_path(directory: &Path) -> Result<OsString> {
    match find() {
        Ok(library) => symlink(library, directory.join(SONAME))?,
        Err(missing) => unpack(directory, missing)?,
    }
    let inherited = env::var_os("LD_LIBRARY_PATH").filter(|path| !path.is_empty());
    let inherited = inherited.iter().flat_map(env::split_paths);
    env::join_paths([directory.into()].into_iter().chain(inherited))
        .with_context(|| format!("{} cannot be in LD_LIBRARY_PATH", directory.display()))
}

/// Looks where Cargo builds it, beside the command, and where an archive has it.
fn find() -> Result<PathBuf> {
    let command = process::executable().context("cannot find this program's own file")?;
    let beside = command.parent().unwrap_or(&command);
    let installed = beside.parent().unwrap_or(beside).join(INSTALLED);
    let places = [beside.join("deps"), beside.into(), installed.clone()];
    places
        .map(|place| place.join(FILE))
        .into_iter()
        .find(|file| file.is_file())
        .with_context(|| {
            format!(
                "{FILE} is missing: in a checkout, run `cargo build --release -p madstack-umad && \
             install -D -t '{}' target/release/{FILE}`",
                installed.display()
            )
        })
}

#[cfg(carries_libibumad)]
fn unpack(directory: &Path, missing: anyhow::Error) -> Result<()> {
    use rustix::fs::{StatVfsMountFlags, statvfs};

    if statvfs(directory)?
        .f_flag
        .contains(StatVfsMountFlags::NOEXEC)
    {
        let cause = format!(
            "{} cannot hold programs, so set TMPDIR to a folder that can",
            directory.display()
        );
        return Err(missing.context(cause));
    }
    let file = directory.join(SONAME);
    std::fs::write(&file, super::carried::library())
        .with_context(|| format!("cannot write {}", file.display()))
}

#[cfg(not(carries_libibumad))]
fn unpack(_: &Path, missing: anyhow::Error) -> Result<()> {
    Err(missing)
}
