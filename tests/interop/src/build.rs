//! Finds the workspace's own programs, and builds them first.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;

/// The folder of the workspace's `Cargo.toml`.
pub fn workspace_root() -> &'static Path {
    let mut folders = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors();
    folders.nth(2).expect("this crate is in tests/interop")
}

/// Builds `package` in the tests' profile, and gives the path of its file called `file_name`.
pub fn built(package: &str, file_name: &str) -> PathBuf {
    let output = Command::new(env!("CARGO"))
        .current_dir(workspace_root())
        .args(["build", "--message-format=json-render-diagnostics"])
        .args(["--package", package])
        .args((!cfg!(debug_assertions)).then_some("--release"))
        .output()
        .expect("cargo runs");
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "cannot build {package}:\n{errors}");
    serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter::<Value>()
        .filter_map(|message| message.ok()?["filenames"].as_array().cloned())
        .flatten()
        .filter_map(|file| file.as_str().map(PathBuf::from))
        .find(|path| path.ends_with(file_name))
        .unwrap_or_else(|| panic!("{package} does not make {file_name}"))
}

/// `$MADSTACK_BINARY`, or else the command as built from this checkout.
pub fn madstack_path() -> &'static Path {
    static PATH: LazyLock<PathBuf> = LazyLock::new(|| {
        let given = std::env::var_os("MADSTACK_BINARY");
        given.map_or_else(|| built("madstack", "madstack"), PathBuf::from)
    });
    &PATH
}

/// The command, with the arguments that white space divides `words` into.
pub fn madstack(words: &str) -> Command {
    let mut command = Command::new(madstack_path());
    command.args(words.split_whitespace());
    command
}
