//! The virtual machine.

use std::io::{BufRead, BufReader};
use std::net::{Ipv4Addr, Ipv6Addr};
use std::os::unix::net::{UnixDatagram, UnixListener, UnixStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use super::job::Jobs;
use super::{Job, PATIENCE};

const BOOT_PATIENCE: Duration = Duration::from_secs(400);

/// A static is never dropped. So QEMU runs under a shell that ends it, and removes its folder,
/// when our end of the shell's input closes, however this process ends.
const SUPERVISOR: &str =
    r#"trap '' INT; "$@" >qemu.log 2>&1 & read -r _; kill $!; wait; rm -r "$0""#;

const MACHINE: &str = "-accel tcg -m 512 -nodefaults -nic none -display none -no-reboot \
    -serial file:console.log -serial unix:jobs \
    -netdev dgram,id=cable,local.type=unix,local.path=guest,remote.type=unix,remote.path=host \
    -device virtio-net-pci,netdev=cable,mac=02:00:00:00:00:01,romfile=";

/// A booted kernel whose device `rxe0` is up.
#[derive(Debug)]
pub(crate) struct Guest {
    pub(crate) socket: UnixDatagram,
    jobs: Jobs,
    _supervisor: Child,
}

impl Guest {
    /// Its IPv4 address.
    pub(crate) const IPV4: Ipv4Addr = Ipv4Addr::new(192, 0, 2, 1);
    /// Its routable IPv6 address.
    pub(crate) const IPV6: Ipv6Addr = Ipv6Addr::new(0x2001, 0xdb8, 0, 0, 0, 0, 0, 1);
    /// Its link-local address, which is GID 0.
    pub(crate) const LINK_LOCAL: Ipv6Addr = Ipv6Addr::new(0xfe80, 0, 0, 0, 0, 0xff, 0xfe00, 1);

    /// Waits for this test's turn with the guest, which the first caller boots.
    pub(crate) fn take() -> MutexGuard<'static, Self> {
        static GUEST: OnceLock<Result<Mutex<Guest>, String>> = OnceLock::new();
        match GUEST.get_or_init(|| Self::boot().map(Mutex::new)) {
            Ok(guest) => guest.lock().unwrap_or_else(PoisonError::into_inner),
            Err(error) => panic!("{error}"),
        }
    }

    /// Starts a one-line shell command.
    pub(crate) fn spawn(&self, command: &str) -> Job {
        self.jobs.start(command)
    }

    /// Runs a command that needs nothing of the host, and gives its output. It must succeed.
    pub(crate) fn run(&self, command: &str) -> Vec<String> {
        self.spawn(command).wait()
    }

    fn boot() -> Result<Self, String> {
        let image = |name| env::var_os(name).ok_or("run these tests with `cargo xtask kernel`");
        let (kernel, initramfs) = (
            image("MADSTACK_GUEST_KERNEL")?,
            image("MADSTACK_GUEST_INITRAMFS")?,
        );
        let folder = tempfile::tempdir().unwrap().keep();
        let socket = UnixDatagram::bind(folder.join("host")).unwrap();
        let listener = UnixListener::bind(folder.join("jobs")).unwrap();
        let mut supervisor = Command::new("sh")
            .args(["-c", SUPERVISOR])
            .arg(&folder)
            .arg("qemu-system-x86_64")
            .args(MACHINE.split_whitespace())
            .args([
                "-append",
                "console=ttyS0 quiet panic=-1 no_timer_check mitigations=off cryptomgr.notests",
            ])
            .args(["-kernel".into(), kernel, "-initrd".into(), initramfs])
            .current_dir(&folder)
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        let Some(serial) = await_ready(&listener, &folder) else {
            let (qemu, console) = (read_log(&folder, "qemu"), read_log(&folder, "console"));
            // This closes its input first.
            supervisor.wait().unwrap();
            return Err(format!("the guest did not boot:\n{qemu}{console}"));
        };
        socket.connect(folder.join("guest")).unwrap();
        socket.set_nonblocking(true).unwrap();
        Ok(Self {
            socket,
            jobs: Jobs::new(serial, folder.join("console.log")),
            _supervisor: supervisor,
        })
    }
}

fn await_ready(listener: &UnixListener, folder: &Path) -> Option<UnixStream> {
    listener.set_nonblocking(true).ok()?;
    let start = Instant::now();
    let serial = loop {
        // QEMU says nothing unless something is wrong, but it may only be a warning.
        let patience = if read_log(folder, "qemu").is_empty() {
            PATIENCE
        } else {
            PATIENCE / 12
        };
        match listener.accept() {
            Ok((serial, _)) => break serial,
            Err(_) if start.elapsed() > patience => return None,
            Err(_) => thread::sleep(Duration::from_millis(10)),
        }
    };
    serial.set_read_timeout(Some(BOOT_PATIENCE)).ok()?;
    let mut lines = BufReader::new(&serial).lines().map_while(Result::ok);
    lines.find(|line| line == "ready")?;
    serial.set_read_timeout(None).ok()?;
    Some(serial)
}

fn read_log(folder: &Path, name: &str) -> String {
    fs::read_to_string(folder.join(name).with_extension("log")).unwrap_or_default()
}
