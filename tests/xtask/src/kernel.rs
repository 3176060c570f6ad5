//! Prepares a guest from Debian's kernel, and runs the kernel tests of `tests/interop` against it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::shell::{Run, cache_dir, cargo, copy, fresh_dir, root, target_dir};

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
pub(crate) fn test(arguments: &[String]) -> Result<()> {
    let kernel = cached_kernel()?;
    let command = build_command()?;
    let initramfs = build_initramfs(&kernel, &command)?;
    cargo("test")
        .args(["--package", "mad-interop", "--test", "kernel"])
        .args(["--", "--ignored", "--test-threads=1"])
        .args(arguments)
        .env("MADSTACK_GUEST_KERNEL", kernel.join("vmlinuz"))
        .env("MADSTACK_GUEST_INITRAMFS", initramfs)
        .env("MADSTACK_BINARY", command)
        .run()
}

/// Builds `madstack`, which runs both in the guest and beside it.
fn build_command() -> Result<PathBuf> {
    cargo("build").args(["--package", "madstack"]).run()?;
    Ok(target_dir().join("debug/madstack"))
}

/// A folder with `vmlinuz` and the modules of the kernel that apt would install.
fn cached_kernel() -> Result<PathBuf> {
    let depends = Command::new("apt-cache")
        .args(["depends", "linux-image-amd64"])
        .env("LC_ALL", "C")
        .read()?;
    let package = depends
        .lines()
        .find_map(|line| line.trim().strip_prefix("Depends: "))
        .context(
            "apt does not know linux-image-amd64: run `apt-get update` on Debian for x86-64",
        )?;
    let cache = cache_dir()?;
    let cached = cache.join(package);
    if !cached.exists() {
        eprintln!("unpacking {package} into {}", cached.display());
        fs::create_dir_all(&cache)?;
        let partial = tempfile::tempdir_in(cache)?;
        unpack(package, partial.path())?;
        // Another checkout may finish first, which is as good.
        let _ = fs::rename(&partial, &cached);
    }
    Ok(cached)
}

fn unpack(package: &str, folder: &Path) -> Result<()> {
    let script = "apt-get -qq download \"$0\" \
        && dpkg-deb --fsys-tarfile ./*.deb | tar -x --transform='s,.*/,,' --wildcards \"$@\" \
        && mv vmlinuz-* vmlinuz && rm ./*.deb";
    Command::new("sh")
        .args(["-c", script, package, "./boot/vmlinuz-*"])
        .args(
            MODULES
                .split_whitespace()
                .map(|name| format!("*/{name}.ko")),
        )
        .current_dir(folder)
        .run()
}

fn build_initramfs(kernel: &Path, command: &Path) -> Result<PathBuf> {
    let sources = root().join("tests/interop/guest");
    let tree = fresh_dir(target_dir().join("guest/root"))?;
    for (order, name) in MODULES.split_whitespace().enumerate() {
        let to = tree.join(format!("modules/{order:02}-{name}.ko"));
        copy(&kernel.join(format!("{name}.ko")), &to)?;
    }
    copy(&sources.join("init"), &tree.join("init"))?;
    for file in FILES {
        let to = tree.join(file.trim_start_matches('/'));
        copy(Path::new(file), &to).context("install the packages in .ci/suites/kernel.packages")?;
        copy_libraries(&to, &tree)?;
    }
    let stripped = tree.join("bin/madstack");
    Command::new("strip")
        .arg(command)
        .arg("-o")
        .arg(&stripped)
        .run()?;
    copy_libraries(&stripped, &tree)?;
    for source in fs::read_dir(sources)? {
        compile(&source?.path(), &tree)?;
    }
    let pack = "find . | cpio --quiet --create --format=newc --owner=0:0 >../initramfs";
    Command::new("sh")
        .args(["-c", pack])
        .current_dir(&tree)
        .run()?;
    Ok(tree.with_file_name("initramfs"))
}

/// Makes `NAME.c` the guest's `/bin/NAME`.
fn compile(source: &Path, tree: &Path) -> Result<()> {
    let name = source
        .file_name()
        .and_then(|name| name.to_str()?.strip_suffix(".c"));
    let Some(program) = name.map(|name| tree.join("bin").join(name)) else {
        return Ok(());
    };
    let mut cc = Command::new("cc");
    cc.args(C_FLAGS)
        .arg(source)
        .arg("-o")
        .arg(&program)
        .args(C_LIBRARIES)
        .run()?;
    copy_libraries(&program, tree)
}

fn copy_libraries(program: &Path, tree: &Path) -> Result<()> {
    // For anything that is not dynamically linked, ldd fails and lists nothing.
    let listing = Command::new("ldd")
        .arg(program)
        .output()
        .context("cannot start ldd")?;
    let listing = String::from_utf8_lossy(&listing.stdout);
    for library in listing
        .split_whitespace()
        .filter_map(|word| word.strip_prefix('/'))
    {
        copy(&Path::new("/").join(library), &tree.join(library))?;
    }
    Ok(())
}
