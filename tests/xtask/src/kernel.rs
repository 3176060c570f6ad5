//! Prepares a guest from Debian's kernel, and runs the kernel tests of `tests/interop` against it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::places;

/// In the order in which they load.
const MODULES: &str = "virtio_ring virtio virtio_pci_modern_dev virtio_pci_legacy_dev virtio_pci \
    failover net_failover virtio_net crc32_generic configfs udp_tunnel ip6_udp_tunnel \
    ib_core ib_uverbs ib_umad ib_cm iw_cm rdma_cm rdma_ucm rdma_rxe";

/// Copied from this machine to the same place in the guest, with the libraries that they need.
const FILES: &[&str] = &[
    "/bin/busybox",
    "/bin/ip",
    "/usr/bin/rdma",
    "/usr/bin/rdma_client",
    "/usr/bin/rdma_server",
    "/etc/libibverbs.d/rxe.driver",
    "/usr/lib/x86_64-linux-gnu/libibverbs/librxe-rdmav34.so",
    "/lib/x86_64-linux-gnu/libgcc_s.so.1",
];

const C_FLAGS: [&str; 4] = ["-O2", "-Wall", "-Wextra", "-Werror"];
const C_LIBRARIES: [&str; 4] = ["-Wl,--as-needed", "-libumad", "-lrdmacm", "-libverbs"];

/// `arguments` go to the test harness, to choose tests.
pub(crate) fn test(sh: &Shell, arguments: &[String]) -> Result<()> {
    let kernel = cached_kernel(sh)?;
    // It runs both in the guest and beside it.
    cmd!(sh, "cargo build --package madstack").run()?;
    let command = places::target_dir().join("debug/madstack");
    let initramfs = build_initramfs(sh, &kernel, &command)?;
    cmd!(
        sh,
        "cargo test --workspace --test kernel -- --ignored --test-threads=1 {arguments...}"
    )
    .env("MADSTACK_GUEST_KERNEL", kernel.join("vmlinuz"))
    .env("MADSTACK_GUEST_INITRAMFS", initramfs)
    .env("MADSTACK_BINARY", command)
    .run()?;
    Ok(())
}

/// A folder with `vmlinuz` and the modules of the kernel that apt would install.
fn cached_kernel(sh: &Shell) -> Result<PathBuf> {
    let depends = cmd!(sh, "apt-cache depends linux-image-amd64")
        .env("LC_ALL", "C")
        .read()?;
    let package = depends
        .lines()
        .find_map(|line| line.trim().strip_prefix("Depends: "))
        .context(
            "apt does not know linux-image-amd64: run `apt-get update` on Debian for x86-64",
        )?;
    let cache = sh.create_dir(places::cache_dir()?)?;
    let cached = cache.join(package);
    if !cached.exists() {
        eprintln!("unpacking {package} into {}", cached.display());
        let partial = tempfile::tempdir_in(cache)?;
        unpack(sh, package, partial.path())?;
        // Another checkout may finish first, which is as good.
        let _ = fs::rename(&partial, &cached);
    }
    Ok(cached)
}

fn unpack(sh: &Shell, package: &str, folder: &Path) -> Result<()> {
    let script = "apt-get -qq download \"$0\" \
        && dpkg-deb --fsys-tarfile ./*.deb | tar -x --transform='s,.*/,,' --wildcards \"$@\" \
        && mv vmlinuz-* vmlinuz && rm ./*.deb";
    let modules = MODULES
        .split_whitespace()
        .map(|name| format!("*/{name}.ko"));
    let _there = sh.push_dir(folder);
    cmd!(sh, "sh -c {script} {package} ./boot/vmlinuz-* {modules...}")
        .quiet()
        .run()?;
    Ok(())
}

fn build_initramfs(sh: &Shell, kernel: &Path, command: &Path) -> Result<PathBuf> {
    let sources = places::root().join("tests/interop/guest");
    let tree = places::fresh_dir(sh, places::target_dir().join("guest/root"))?;
    let _there = sh.push_dir(&tree);
    let modules = sh.create_dir("modules")?;
    for (order, name) in MODULES.split_whitespace().enumerate() {
        sh.copy_file(
            kernel.join(format!("{name}.ko")),
            modules.join(format!("{order:02}-{name}.ko")),
        )?;
    }
    sh.copy_file(sources.join("init"), ".")?;
    copy_with_parents(sh, FILES.iter().copied())
        .context("install the packages in .ci/suites/kernel.packages")?;
    cmd!(sh, "strip {command} -o bin/madstack").run()?;
    // `NAME.c` becomes the guest's `/bin/NAME`.
    for source in sh.read_dir(sources)? {
        if let Some(name) = source
            .file_name()
            .and_then(|name| name.to_str()?.strip_suffix(".c"))
        {
            cmd!(
                sh,
                "cc {C_FLAGS...} {source} -o bin/{name} {C_LIBRARIES...}"
            )
            .run()?;
        }
    }
    // For anything that is not dynamically linked, ldd fails and lists nothing.
    let programs = sh.read_dir("bin")?;
    let listing = cmd!(sh, "ldd {programs...} {FILES...}")
        .ignore_status()
        .ignore_stderr()
        .read()?;
    let is_library = |word: &&str| word.starts_with('/') && !word.ends_with(':');
    copy_with_parents(sh, listing.split_whitespace().filter(is_library))?;
    let pack = "find . | cpio --quiet --create --format=newc --owner=0:0 >../initramfs";
    cmd!(sh, "sh -c {pack}").run()?;
    Ok(tree.with_file_name("initramfs"))
}

fn copy_with_parents<'f>(sh: &Shell, files: impl Iterator<Item = &'f str>) -> Result<()> {
    let files: BTreeSet<_> = files.collect();
    cmd!(sh, "cp --dereference --parents {files...} .")
        .quiet()
        .run()?;
    Ok(())
}
