//! `run`, `serve`, `status` and `fault`, with no libibumad program.

mod support;

use std::fs;
use std::process::Command;

use mad_interop::{Finished, Running, Served, run, wait_for};
use serde_json::json;
use support::{MADSTACK, command};
use tempfile::TempDir;

fn script(text: &str) -> Command {
    let mut command = command("run -- sh -c");
    command.args([text, MADSTACK]);
    command
}

fn refusal(finished: Finished) -> String {
    finished.exited(2).stderr
}

#[test]
fn run_gives_its_commands_status() {
    run(&mut script("exit 42")).exited(42);
    run(&mut script("kill -s KILL $$")).exited(128 + 9);
    run(&mut command("run /")).exited(126);
    assert!(
        run(&mut command("run no-such-program"))
            .exited(127)
            .stderr
            .contains("no-such-program")
    );
}

#[test]
fn run_passes_signals_on_and_leaves_no_files() {
    let folder = TempDir::new().unwrap();
    let mut command = script("trap 'exit 7' TERM; echo ready; while :; do sleep 0.05; done");
    let mut running = Running::spawn(command.env("TMPDIR", folder.path()));
    running.wait_for("it is ready", |running| {
        running.output().contains("ready").then_some(())
    });
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    running.signal("TERM");
    running.finish().exited(7);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn run_leaves_hangups_ignored_if_they_were() {
    let inner = script("kill -HUP $$; echo survived");
    let mut nohup = Command::new("sh");
    nohup.args(["-c", r#"trap '' HUP; exec "$@""#, "sh"]);
    nohup.arg(inner.get_program()).args(inner.get_args());
    assert_eq!(run(&mut nohup).success(), "survived\n");
}

#[test]
fn run_keeps_the_library_path_that_it_was_given() {
    let path = run(script("echo $LD_LIBRARY_PATH").env("LD_LIBRARY_PATH", "/mine")).success();
    assert!(
        path.starts_with('/') && path.ends_with(":/mine\n"),
        "{path}"
    );
}

#[test]
fn a_command_that_is_installed_alone_has_its_library_and_prefers_an_installed_one() {
    let folder = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let [bin, lib] = ["bin", "lib/madstack"].map(|name| folder.path().join(name));
    fs::create_dir(&bin).unwrap();
    fs::hard_link(MADSTACK, bin.join("madstack")).unwrap();
    let show = [
        "run",
        "sh",
        "-c",
        "head -c 4 ${LD_LIBRARY_PATH%%:*}/libibumad.so.3",
    ];
    let start_of_library = || run(Command::new(bin.join("madstack")).args(show)).success();

    assert_eq!(start_of_library(), "\x7fELF");
    fs::create_dir_all(&lib).unwrap();
    fs::write(lib.join("libmadstack_umad.so"), "mine").unwrap();
    assert_eq!(start_of_library(), "mine");
}

#[test]
fn bad_options_are_refused_before_the_command_starts() {
    for options in ["--from nowhere", "--fault mute=nowhere", "--fabric nowhere"] {
        for mode in ["", "--in-process"] {
            let finished = run(&mut command(&format!("run {mode} {options} echo started")));
            assert_eq!(finished.stdout, "");
            assert!(refusal(finished).contains("nowhere"));
        }
    }
}

#[test]
fn inside_run_the_environment_names_the_server() {
    let status = run(&mut script("$0 fault loss=0.5 && $0 status --format json"))
        .exited(0)
        .json();
    assert_eq!(status["faults"], json!(["loss=0.5"]));
    assert!(refusal(run(command("status").env_remove("MADSTACK_SOCKET"))).contains("--socket"));
}

#[test]
fn from_beats_a_node_that_run_inherits() {
    let ask = "$0 query node-description --link socket:$MADSTACK_SOCKET --retries 500";
    for (options, node) in [("", "ca3"), ("--from ca2", "ca2")] {
        let mut command = command(&format!("run {options} sh -c"));
        command.args([ask, MADSTACK]).env("MADSTACK_NODE", "ca3");
        assert_eq!(
            run(&mut command).success(),
            format!("description  {node}\n")
        );
    }
}

#[test]
fn faults_and_cables_can_be_changed_while_serving() {
    let served = Served::start(MADSTACK, "--fault delay=1");
    let sweep =
        || run(&mut served.linked("discover --format json --timeout 500 --retries 60")).json();
    served.fault("mute=ca2 duplicate=0.5 --pull switch1:3 --pull ca4");
    assert_eq!(
        served.status()["faults"],
        json!(["duplicate=0.5", "delay=1", "mute=ca2"])
    );
    assert_eq!(served.status()["pulled"].as_array().unwrap().len(), 2);

    served.fault("--clear mute");
    assert_eq!(sweep()["nodes"].as_array().unwrap().len(), 6);
    served.fault("--clear --restore ca3:1 --restore ca4");
    assert_eq!(served.status()["faults"], json!([]));
    assert_eq!(sweep()["nodes"].as_array().unwrap().len(), 8);
}

#[test]
fn a_bad_fault_is_refused_with_its_cause() {
    let served = Served::start(MADSTACK, "");
    for (words, cause) in [
        ("mute=nowhere", "nowhere"),
        ("--pull switch1", "which port"),
        ("--pull switch1:8", "no cable"),
        ("--clear weather", "kinds of fault"),
    ] {
        assert!(refusal(run(&mut served.control(&format!("fault {words}")))).contains(cause));
    }
}

#[test]
fn a_stack_on_the_socket_link_retries_through_the_servers_losses() {
    let served = Served::start(MADSTACK, "--fault drop-nth=5");
    let sweep = run(&mut served.linked("discover --format json --retries 100"))
        .exited(0)
        .json();
    assert_eq!(sweep["nodes"].as_array().unwrap().len(), 8);
    assert_ne!(sweep["stats"]["retries"], 0);
}

#[test]
fn status_lists_what_is_outstanding() {
    let served = Served::start(MADSTACK, "--fault mute=ca3");
    let _asker = Running::spawn(&mut served.linked("query node-info --route 0,1,3 --retries 999"));
    wait_for("the request to be listed", || {
        let text = run(&mut served.control("status")).success();
        text.contains("attribute 0x0011 to route 0,1,3: waiting")
            .then_some(())
    });
}

#[test]
fn inside_run_a_command_that_names_no_fabric_uses_that_one() {
    for mode in ["", "--in-process"] {
        let mut command = command(&format!("run {mode} --fabric fat-tree:4:2 --"));
        let sweep =
            run(command.args([MADSTACK, "discover", "--format", "json", "--retries", "99"]));
        assert_eq!(
            sweep.exited(0).json()["nodes"].as_array().unwrap().len(),
            14
        );
    }
    let nested = run(&mut script("$0 fault loss=0.5; $0 run $0 status")).success();
    assert!(nested.contains("loss=0.5"), "{nested}");
}

#[test]
fn a_captures_reader_that_stops_holds_up_neither_clients_nor_the_end() {
    let folder = TempDir::new().unwrap();
    let fifo = folder.path().join("fifo");
    run(Command::new("mkfifo").arg(&fifo)).success();
    let _reader = fs::File::options()
        .read(true)
        .write(true)
        .open(&fifo)
        .unwrap();
    let served = Served::start(
        MADSTACK,
        &format!("--fabric fat-tree:8:3 --pcap {}", fifo.display()),
    );
    run(&mut served.linked("discover --retries 99")).success();
    served.process().signal("TERM");
    wait_for("the server to end", || {
        served
            .process()
            .output()
            .contains("its reader has stopped")
            .then_some(())
    });
}

#[test]
fn a_server_leaves_its_successors_socket() {
    let folder = TempDir::new().unwrap();
    let socket = folder.path().join("socket");
    let start = || {
        let mut server = Running::spawn(command("serve --socket").arg(&socket));
        server.wait_for("it listens", |server| {
            server.output().contains("serving").then_some(())
        });
        server
    };
    let old = start();
    fs::remove_file(&socket).unwrap();
    let _new = start();
    old.signal("TERM");
    old.finish().success();
    run(command("status --socket").arg(&socket)).success();
}
