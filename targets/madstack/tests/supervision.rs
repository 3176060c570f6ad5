//! How `run` looks after its command: at a terminal, and in a container's PID namespace.

mod support;

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::process::Command;
use std::sync::LazyLock;

use mad_interop::{Running, run, wait_for};
use rustix::fs::{CWD, Mode};
use rustix::pty::{self, OpenptFlags};
use support::{MADSTACK, command};
use tempfile::TempDir;

/// A client that holds its port open for ten minutes, since port 8 has no cable.
const CLIENT: &str = "$MADSTACK query node-info --route 0,1,8 --retries 3000 \
                      --link socket:$MADSTACK_SOCKET";
const AWAIT_CLIENT: &str = "until $MADSTACK status | grep -q '1 file'; do sleep 0.02; done";
const IDLE: &str = "echo ready; while kill -0 $PPID; do sleep 0.02; done";

/// What a PID namespace has at `/proc`.
#[derive(Clone, Copy, Debug)]
enum Proc {
    Own,
    Foreign,
    Missing,
}

const PROCS: [Proc; 3] = [Proc::Own, Proc::Foreign, Proc::Missing];

/// Runs `script` under `wrapper`. There `$COMMAND` is `command`, for `run` to start.
fn shell(wrapper: &str, script: &str, command: &str) -> Command {
    let mut shell = Command::new("env");
    shell.args(wrapper.split_whitespace());
    shell.args(["sh", "-c", script]);
    shell.env("MADSTACK", MADSTACK).env("COMMAND", command);
    shell
}

/// A shell that is process 1, and whose session's leader is out of its sight.
fn contained(proc: Proc, script: &str, command: &str) -> Command {
    static UNSHARE: LazyLock<&str> = LazyLock::new(|| {
        let plain = "unshare --mount --pid --kill-child";
        if run(&mut shell(plain, "true", "")).status.success() {
            plain
        } else {
            "unshare --user --map-root-user --mount --pid --kill-child"
        }
    });
    let mount = match proc {
        Proc::Own => "mount -t proc proc /proc",
        // This uses up id 2. Outside, that is the parent of most small ids, and would pass by luck.
        Proc::Foreign => "env true",
        Proc::Missing => "mount -t tmpfs none /proc",
    };
    shell(&UNSHARE, &format!("{mount} || exit; {script}"), command)
}

const RUN: &str = r#""$MADSTACK" run sh -c "$COMMAND""#;

fn start(command: &mut Command) -> Running {
    let mut running = Running::spawn(command);
    running.wait_for("it is ready", |running| {
        running.output().contains("ready").then_some(())
    });
    running
}

#[test]
fn a_signal_that_comes_while_the_fabric_is_read_ends_run_before_its_command() {
    let folder = TempDir::new().unwrap();
    let fabric = folder.path().join("fabric");
    rustix::fs::mkfifoat(CWD, &fabric, Mode::RUSR | Mode::WUSR).unwrap();
    let mut running = Running::spawn(command("run --fabric").arg(&fabric).arg("no-such-program"));
    let mut options = File::options();
    options.write(true).custom_flags(libc::O_NONBLOCK);
    let mut writer = running.wait_for("it reads", |_| options.open(&fabric).ok());
    running.signal("INT");
    writer.write_all(b"Ca 1 \"alone\"\n").unwrap();
    drop(writer);
    running.finish().exited(128 + libc::SIGINT);
}

#[test]
#[ignore = "needs GNU env"]
fn signals_that_the_parent_left_blocked_still_reach_run() {
    let command = format!("trap 'exit 7' TERM; kill $PPID; {IDLE}");
    let script = format!("exec env --block-signal=CHLD,TERM {RUN}");
    run(&mut shell("", &script, &command)).exited(7);
}

#[test]
#[ignore = "needs setsid"]
fn a_terminals_hangup_reaches_the_command_when_run_leads_the_session() {
    let terminal = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC);
    let terminal = terminal.unwrap();
    pty::unlockpt(&terminal).unwrap();
    let path = pty::ptsname(&terminal, []).unwrap().into_string().unwrap();
    let running = start(&mut shell(
        "--default-signal=HUP setsid",
        &format!("exec {RUN} <{path}"),
        &format!("trap 'exit 7' HUP; {IDLE}"),
    ));
    drop(terminal);
    running.finish().exited(7);
}

#[test]
#[ignore = "needs unshare"]
fn in_a_container_run_passes_signals_on_and_gives_the_status() {
    let command = format!("trap 'exit 7' TERM; kill $PPID; {IDLE}");
    for proc in PROCS {
        for script in [format!("exec {RUN}"), format!("{RUN}; exit")] {
            let finished = run(&mut contained(proc, &script, &command));
            assert_eq!(finished.exited(7).stderr, "", "{proc:?}");
        }
    }
}

#[test]
#[ignore = "needs unshare"]
fn in_a_container_hangups_stay_ignored() {
    for proc in PROCS {
        let script = format!("trap '' HUP; exec {RUN}");
        let finished = run(&mut contained(proc, &script, "kill -HUP $$; echo survived"));
        assert_eq!(finished.success(), "survived\n", "{proc:?}");
    }
}

#[test]
#[ignore = "needs unshare"]
fn in_a_container_a_client_left_in_the_background_is_ended() {
    // The pipe stays open for as long as the client lives.
    let script = format!("{RUN} 2>&1 | cat");
    let orphan = format!("{CLIENT} & {AWAIT_CLIENT}");
    for proc in PROCS {
        let finished = run(&mut contained(proc, &script, &orphan));
        assert_eq!(finished.success(), "", "{proc:?}");
    }
    let grandchild = format!("({CLIENT}; echo $?) 2>/dev/null & {AWAIT_CLIENT}");
    let finished = run(&mut contained(Proc::Own, &script, &grandchild));
    assert_eq!(finished.success(), "143\n");
}

#[test]
#[ignore = "needs unshare"]
fn a_client_from_outside_the_container_is_served_and_left_alone() {
    let folder = TempDir::new().unwrap();
    let link = folder.path().join("socket");
    let command = format!("ln -s $MADSTACK_SOCKET socket; {AWAIT_CLIENT}");
    let mut inside = contained(Proc::Own, &format!("exec {RUN}"), &command);
    let inside = Running::spawn(inside.current_dir(&folder));
    wait_for("the socket", || fs::read_link(&link).ok());
    let mut client = shell("", &format!("exec {CLIENT}"), "");
    let client = Running::spawn(client.env("MADSTACK_SOCKET", &link));
    assert_eq!(inside.finish().exited(0).stderr, "");
    // It finds for itself that its server has gone.
    client.finish().exited(1);
}
