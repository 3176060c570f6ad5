//! Debian's OpenSM and infiniband-diags on the example driver, on the QNX backend's model kernel.
//! The driver's hardware is a running ibsim, whose own clients judge the result.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use crate::build::{Linked, compiler, libraries};
use mad_interop::{Ibsim, OPENSM, Running, active_ports, confine, madstack, run, wait_for};
use mad_topology::Topology;

const EXAMPLE: &str = "targets/libmadstack/driver/examples/ibsim";
const ADAPTERS: usize = 7;

static MODEL: LazyLock<PathBuf> = LazyLock::new(|| libraries("--only driver --qnx-model --debug"));

/// A compiler that links `words` with the driver's library.
fn linker(words: &str) -> Command {
    let mut linker = compiler("cc", &MODEL, words);
    linker.args(["exports.c", "libmadstack-driver.a"].map(|file| MODEL.join(file)));
    linker.args(["-pthread", "-lm"]);
    linker
}

/// A switch with seven adapters, and the driver as a libibumad.
struct Bench {
    ibsim: Ibsim,
    library: Linked,
    adapters: Vec<String>,
}

impl Bench {
    fn start() -> Self {
        let mut linker = linker(&format!(
            "-shared -fPIC {EXAMPLE}/driver.c {EXAMPLE}/ibsim.c"
        ));
        let script = MODEL.join("exports.map");
        linker.arg(format!(
            "-Wl,-soname,libibumad.so.3,--version-script={},-z,nodelete",
            script.display()
        ));
        let mut file = Vec::new();
        Topology::built_in()
            .write_ibnetdiscover("", &mut file)
            .unwrap();
        let file = String::from_utf8(file).unwrap();
        let adapters = file
            .lines()
            .filter(|line| line.starts_with("Ca"))
            .map(|line| line.split('"').nth(1).unwrap().to_owned());
        Self {
            adapters: adapters.collect(),
            library: Linked::new(&mut linker, "libibumad.so.3"),
            ibsim: Ibsim::start(&file),
        }
    }

    /// A program on the driver, on one of the adapters.
    fn driven(&self, adapter: usize, words: &str) -> Command {
        let mut words = words.split_whitespace();
        let mut command = Command::new(words.next().unwrap());
        for name in ["LD_LIBRARY_PATH", "TMPDIR"] {
            command.env(name, self.library.folder());
        }
        confine(&mut command, self.library.folder())
            .args(words)
            .env("IBSIM_SOCKNAME", self.ibsim.name())
            .env("SIM_HOST", &self.adapters[adapter])
            .env("DRIVER_TRACE", "1");
        command
    }

    /// What a program prints on ibsim's own library, with no madstack beneath it.
    fn stock(&self, words: &str) -> String {
        run(self.ibsim.client(words).env("SIM_HOST", &self.adapters[1])).stdout
    }

    fn active_ports(&self) -> usize {
        active_ports(&self.stock("iblinkinfo -l"))
    }
}

#[test]
#[ignore = "needs opensm, ibsim and infiniband-diags"]
fn opensm_brings_every_port_active_while_the_driver_drops_smps() {
    let bench = Bench::start();
    assert_eq!(bench.active_ports(), 0);
    let mut opensm = bench.driven(0, OPENSM);
    let mut opensm = Running::spawn(opensm.env("DRIVER_DROP", "11"));
    opensm.wait_for("every port is Active", |_| {
        (bench.active_ports() == 2 * ADAPTERS).then_some(())
    });
    let drops = opensm.output().matches("driver: dropped").count();
    println!("{drops} SMPs were dropped");
    assert!(drops >= 5);

    // The hook declines SMInfo, so OpenSM answers it, by LID and by directed route.
    for question in ["sminfo", "sminfo -D 0,1,1"] {
        opensm.wait_for(question, |_| {
            bench
                .stock(question)
                .contains("SMINFO_MASTER")
                .then_some(())
        });
    }
    assert!(
        opensm
            .output()
            .contains("driver: declined attribute 0x0020")
    );
    // OpenSM gets a vendor's attribute too and ignores it, so the request times out.
    let vendor = run(&mut bench.driven(2, "smpdump -t 100 -D 0,1,1 0xff17"));
    opensm.wait_for(&format!("the hook sees {vendor:?}"), |opensm| {
        opensm
            .output()
            .contains("driver: declined attribute 0xff17")
            .then_some(())
    });

    // ibsim has no RMPP, so only a madstack at each end can carry the whole table.
    let records = run(&mut bench.driven(2, "saquery -t 20000 NR")).success();
    assert_eq!(records.matches("NodeRecord dump").count(), ADAPTERS + 1);

    opensm.signal("TERM");
    opensm.finish().success();
    let left: Vec<_> = fs::read_dir(bench.library.folder()).unwrap().collect();
    assert!(!format!("{left:?}").contains("issm"), "{left:?}");
}

#[test]
#[ignore = "needs ibsim and infiniband-diags"]
fn local_smps_reach_the_firmware_and_declined_ones_are_answered() {
    let bench = Bench::start();
    let question = "smpquery -t 20000 -D nodeinfo 0";
    assert_eq!(
        run(&mut bench.driven(1, question)).success(),
        bench.stock(question)
    );
    assert_eq!(
        run(&mut bench.driven(1, "ibstat -p")).success(),
        bench.stock("ibstat -p")
    );
    let declined = run(&mut bench.driven(1, "smpdump -t 20000 -D 0 0xff90"));
    assert!(
        declined
            .stderr
            .contains("driver: declined attribute 0xff90")
    );
    assert!(declined.success().contains("SMP status: 0x800c"));
}

#[test]
#[ignore = "needs ibsim and infiniband-diags"]
fn a_driver_that_cannot_start_is_named() {
    let bench = Bench::start();
    let refused = run(bench.driven(0, "ibstat").env("SIM_HOST", "nobody"));
    let cause = "the driver cannot start port 1: Connection refused";
    assert!(refused.stderr.contains(cause), "{refused:?}");
}

#[test]
#[ignore = "needs libibumad-dev"]
fn a_drivers_bad_arguments_and_failures_get_an_error_code() {
    let test = Linked::new(&mut linker("tests/interop/c/driver.c"), "test");
    run(&mut Command::new(test.path())).success();
}

#[test]
#[ignore = "needs opensm, ibsim and infiniband-diags"]
fn a_served_port_carries_opensm_the_diagnostics_and_the_command_at_once() {
    let bench = Bench::start();
    let program = Linked::new(
        &mut linker(&format!(
            "{EXAMPLE}/serve.c {EXAMPLE}/driver.c {EXAMPLE}/ibsim.c"
        )),
        "serve",
    );
    let socket = program.folder().join("port");
    let serve = format!("{} {}", program.path().display(), socket.display());
    let server = Running::spawn(bench.driven(0, &serve).env("DRIVER_DROP", "11"));
    let status = || {
        run(&mut madstack(&format!(
            "status --format json --socket {}",
            socket.display()
        )))
    };
    wait_for("the server", || {
        status().stdout.contains("ports").then_some(())
    });
    assert_eq!(
        socket.metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );
    run(&mut bench.driven(0, &serve)).exited(1);

    // With no driver in it, the archive is the drop-in of a system that has no other.
    let script = format!(
        "-Wl,-soname,libibumad.so.3,--version-script={}",
        MODEL.join("exports.map").display()
    );
    let drop_in = Linked::new(linker("-shared -fPIC").arg(script), "libibumad.so.3");
    let portable = |words: &str| {
        let mut command = bench.driven(0, words);
        command
            .env("LD_LIBRARY_PATH", drop_in.folder())
            .env("MADSTACK_SOCKET", &socket);
        command
    };
    let ordinary = |words: &str| {
        madstack(&format!(
            "run --link socket:{} -- {words}",
            socket.display()
        ))
    };

    let mut opensm = Running::spawn(&mut portable(OPENSM));
    opensm.wait_for("every port is Active", |_| {
        (bench.active_ports() == 2 * ADAPTERS).then_some(())
    });
    let asking = ["saquery -t 20000 NR", "perfquery -t 20000 2 1"]
        .map(|words| Running::spawn(&mut ordinary(words)));
    let [records, counters] = asking.map(|program| program.finish().success());
    assert_eq!(records.matches("NodeRecord dump").count(), ADAPTERS + 1);
    assert!(counters.contains("SymbolErrorCounter"), "{counters}");
    let swept = run(&mut madstack(&format!(
        "discover --timeout 500 --retries 20 --link socket:{}",
        socket.display()
    )))
    .success();
    assert!(swept.contains("8 nodes"), "{swept}");
    assert!(status().json()["ports"][0]["agents"].as_u64() >= Some(3));
    assert!(server.output().matches("driver: dropped").count() >= 5);

    let is_sm = || bench.stock("smpquery -D portinfo 0,1,1").contains("IsSM\n");
    assert!(is_sm());
    opensm.signal("KILL");
    wait_for("its agents and its claim to go", || {
        (status().json()["ports"][0]["agents"] == 0 && !is_sm()).then_some(())
    });
    server.signal("TERM");
    server.finish().success();
    assert!(!socket.exists());
}
