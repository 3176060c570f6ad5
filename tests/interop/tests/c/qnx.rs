//! The archives for QNX. Linking them needs QNX's own tools, so this reads their symbols, and runs one
//! on a shim.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::build::{Linked, compiler, libraries};
use crate::port_example::{EXAMPLE, assert_sound};
use mad_interop::run;

/// The names that an archive defines, and those that it leaves to the linker.
fn symbols(archive: &Path) -> [BTreeSet<String>; 2] {
    let listing = run(Command::new("readelf").arg("-sW").arg(archive)).success();
    let [mut defined, mut used] = [BTreeSet::new(), BTreeSet::new()];
    for line in listing.lines().filter(|line| line.contains(" GLOBAL ")) {
        let name = line.rsplit(' ').next().unwrap().to_owned();
        if line.contains(" UND ") {
            &mut used
        } else {
            &mut defined
        }
        .insert(name);
    }
    let needed = &used - &defined;
    [defined, needed]
}

fn both_libraries_build(target: &str) -> PathBuf {
    let folder = libraries(&format!("--debug --target {target}"));
    for (archive, call) in [
        ("libmadstack.a", "madstack_open"),
        ("libmadstack-driver.a", "madstack_driver_serve"),
    ] {
        let [defined, needed] = symbols(&folder.join(archive));
        assert!(defined.contains(call), "{archive}");
        assert!(needed.contains("MsgReceivePulse"), "{archive}");
        assert_eq!(needed.contains("malloc"), archive != "libmadstack.a");
        for linux in ["eventfd", "inotify", "epoll", "memfd"] {
            assert_eq!(needed.iter().find(|name| name.contains(linux)), None);
        }
    }
    folder
}

#[test]
#[ignore = "needs rust-src"]
fn both_libraries_build_for_qnx_7_1_on_aarch64() {
    both_libraries_build("aarch64-unknown-nto-qnx710");
}

#[test]
#[ignore = "needs rust-src"]
fn both_libraries_build_for_qnx_7_1_on_x86_64_and_one_passes_the_kit_on_a_shim() {
    let folder = both_libraries_build("x86_64-pc-nto-qnx710");
    // Their arguments are smaller on QNX, and Linux's would overrun them.
    let renamed = [
        "sigfillset",
        "pthread_sigmask",
        "pthread_mutex_init",
        "pthread_mutex_lock",
        "pthread_mutex_unlock",
    ];
    let mut objcopy = Command::new("objcopy");
    objcopy.args(renamed.map(|name| format!("--redefine-sym={name}=qnx_{name}")));
    run(objcopy
        .args(["libmadstack.a", "shimmed.a"])
        .current_dir(&folder))
    .success();
    let words = format!(
        "-pthread -DBUILT_IN {EXAMPLE}/main.c {EXAMPLE}/posix.c tests/interop/c/neutrino.c"
    );
    let linked = Linked::new(
        compiler("cc", &folder, &words).arg(folder.join("shimmed.a")),
        "port",
    );
    assert!(assert_sound(run(&mut Command::new(linked.path()))).contains("passed   timer-rate"));
}

#[test]
#[ignore = "needs rust-src"]
fn both_libraries_build_for_qnx_8_0_on_aarch64() {
    both_libraries_build("aarch64-unknown-nto-qnx800");
}

/// On QNX these park a thread, and so panic, when two threads meet in them.
#[test]
fn no_code_for_qnx_uses_a_lazy_cell_of_the_standard_library() {
    let mut search = Command::new("grep");
    search.current_dir(mad_interop::workspace_root());
    search.args([
        "-rnE",
        r"^[^/]*\b(Once|OnceLock|LazyLock)\b",
        "--include=*.rs",
    ]);
    search.args([
        "targets/libmadstack",
        "targets/umad/engine",
        "targets/umad/libibumad",
        "targets/umad/server/src",
    ]);
    assert_eq!(run(&mut search).exited(1).stdout, "");
}
