//! Running OpenSM so that it neither reads nor leaves files on the machine.

use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::{madstack, run};

/// OpenSM, with none of the system's options.
pub const OPENSM: &str = "opensm -e -F /dev/null -f opensm.log";

/// Makes `folder` the working directory of `command`, and the place for OpenSM's files.
pub fn confine<'a>(command: &'a mut Command, folder: &Path) -> &'a mut Command {
    let places = ["OSM_CACHE_DIR", "OSM_TMP_DIR"].map(|name| (name, folder));
    command.current_dir(folder).envs(places)
}

/// What `script` prints under `madstack run`, in an empty folder. Each command must succeed.
#[track_caller]
pub fn under_run(options: &str, script: &str) -> String {
    let folder = TempDir::new().expect("a temporary folder");
    let mut command = madstack(&format!("run {options} -- sh -ec"));
    run(confine(command.arg(script), folder.path())).success()
}
