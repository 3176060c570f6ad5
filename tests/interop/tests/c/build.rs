//! Builds the C libraries as a user does, and compiles C against them.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use mad_interop::{run, workspace_root};
use tempfile::TempDir;

/// Everything in C here and in the examples is compiled with these.
pub(crate) const WARNINGS: [&str; 4] = ["-Wall", "-Wextra", "-Wconversion", "-Werror"];

/// Runs `cargo xtask c-libraries` with `options`, and gives the folder that it filled.
pub(crate) fn libraries(options: &str) -> PathBuf {
    let name = format!("for-tests{}", options.replace(' ', ""));
    let tests = std::env::current_exe().expect("the test has a path");
    let out = tests.with_file_name(name);
    // A cold build can outlast the patience of `run`.
    let output = Command::new(env!("CARGO"))
        .current_dir(workspace_root())
        .args(["xtask", "c-libraries", "--out"])
        .arg(&out)
        .args(options.split_whitespace())
        .output()
        .expect("cargo runs");
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "cannot build:\n{errors}");
    out
}

pub(crate) static HOST: LazyLock<PathBuf> = LazyLock::new(|| libraries("--only stack"));
pub(crate) static SIM: LazyLock<PathBuf> = LazyLock::new(|| libraries("--only sim --debug"));
pub(crate) static FREERTOS: LazyLock<PathBuf> =
    LazyLock::new(|| libraries("--target thumbv7em-none-eabihf --freertos"));

/// The kernel that the firmware uses.
pub(crate) fn freertos_kernel() -> PathBuf {
    let metadata = run(Command::new(env!("CARGO"))
        .current_dir(workspace_root().join("targets/firmware"))
        .args(["metadata", "--format-version=1"]))
    .json();
    let mut packages = metadata["packages"].as_array().unwrap().iter();
    let package = packages.find(|package| package["name"] == "freertos-next");
    PathBuf::from(package.unwrap()["manifest_path"].as_str().unwrap())
        .with_file_name("FreeRTOS-Kernel")
}

/// A linked file, which goes when this is dropped.
#[derive(Debug)]
pub(crate) struct Linked {
    folder: TempDir,
    name: &'static str,
}

impl Linked {
    /// Runs `compiler` at the top of the checkout, to make a file called `name`.
    #[track_caller]
    pub(crate) fn new(compiler: &mut Command, name: &'static str) -> Self {
        let folder = TempDir::new().expect("a temporary folder");
        let linked = Self { folder, name };
        let compiler = compiler.current_dir(workspace_root()).arg("-o");
        run(compiler.arg(linked.path())).success();
        linked
    }

    /// Where it is.
    pub(crate) fn path(&self) -> PathBuf {
        self.folder().join(self.name)
    }

    /// A folder that holds nothing else.
    pub(crate) fn folder(&self) -> &Path {
        self.folder.path()
    }
}

/// A compiler that finds the headers in `libraries`. White space divides `words` into arguments.
pub(crate) fn compiler(program: &str, libraries: &Path, words: &str) -> Command {
    let mut compiler = Command::new(program);
    compiler
        .args(WARNINGS)
        .args(["-g", "-O1", "-Wl,--gc-sections", "-I"])
        .arg(libraries);
    compiler.args(words.split_whitespace());
    compiler
}

/// `program` under valgrind, which fails it for any bad access or leak.
pub(crate) fn valgrind(program: &Linked) -> Command {
    let mut valgrind = Command::new("valgrind");
    valgrind
        .args(["--quiet", "--fair-sched=yes", "--error-exitcode=99"])
        .args(["--leak-check=full", "--errors-for-leak-kinds=all"])
        .arg(program.path());
    valgrind
}
