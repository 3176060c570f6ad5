//! `--link umad`, with ibsim in the kernel's place.

use std::process::Command;

use mad_interop::{Ibsim, Running, madstack_path, run};

use crate::fixture::{MIXED, fat_tree, ibnetdiscover, records, start_opensm};

/// `ibsim-run` has made its library stand in for the kernel.
fn through_umad(ibsim: &Ibsim, words: &str) -> Command {
    let mut command = ibsim.client("");
    command
        .arg(madstack_path())
        .args(words.split_whitespace())
        .args(["--link", "umad"]);
    command
}

#[test]
#[ignore = "needs ibsim and infiniband-diags"]
fn our_sweep_through_umad_equals_ibnetdiscovers() {
    for (topology, options) in [
        (MIXED, "--timeout 30000"),
        (
            MIXED,
            "--timeout 30000 --os qnx-model --fault duplicate=0.5",
        ),
        (MIXED, "--timeout 50 --retries 1000 --fault loss=0.1"),
        (&fat_tree("36:2"), "--timeout 30000 --window 2000"),
    ] {
        let ibsim = Ibsim::start(topology);
        let words = format!("discover --format ibnetdiscover {options}");
        let ours = run(&mut through_umad(&ibsim, &words)).success();
        let theirs = ibnetdiscover(&ibsim, "");
        assert_eq!(records(&ours), records(&theirs), "{options}");
    }
}

#[test]
#[ignore = "needs ibsim"]
fn a_request_that_umad_hands_back_at_once_still_gets_all_its_time() {
    let ibsim = Ibsim::start(MIXED);
    let mut query = through_umad(&ibsim, "query node-info --route 0,5 --timeout 100");
    let start = std::time::Instant::now();
    let errors = run(&mut query).exited(1).stderr;
    assert!(errors.contains("timed out after 4 attempts"), "{errors}");
    assert!(start.elapsed().as_millis() >= 400);
}

#[test]
#[ignore = "needs ibsim and opensm"]
fn opensm_answers_through_umad() {
    let ibsim = Ibsim::start(&fat_tree("4:1"));
    let mut opensm = start_opensm(&ibsim);
    let mut ask = |words: &str| {
        let mut query = through_umad(&ibsim, &format!("query {words} --format json"));
        query.env("SIM_HOST", "ca1");
        let answered = |_: &Running| Some(run(&mut query)).filter(|ran| ran.status.success());
        opensm.wait_for("the SA answers", answered).json()
    };
    assert_eq!(ask("node-records --lid 4")[0]["description"], "ca3");
    let sa = ask("port-info")["sm_lid"].take();
    for (class, version) in [("sa", 2), ("performance", 1)] {
        let info = ask(&format!("class-port-info --class {class} --lid {sa}"));
        assert_eq!(
            [&info["base_version"], &info["class_version"]],
            [1, version]
        );
    }
}
