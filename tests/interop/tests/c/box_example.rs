//! `box.c`, built through CMake and through pkg-config, on the host and under FreeRTOS.

use std::path::{Path, PathBuf};
use std::process::Command;

use mad_interop::{Running, Served, madstack_path, run, wait_for, workspace_root};
use tempfile::TempDir;

use crate::build::{FREERTOS, Linked, SIM, WARNINGS, compiler, freertos_kernel};

const EXAMPLE: &str = "targets/libmadstack/examples/box";

fn example() -> PathBuf {
    workspace_root().join(EXAMPLE)
}

#[track_caller]
fn assert_story(output: &str) {
    let parts = Vec::from_iter(output.split('('));
    assert_eq!(parts.len(), 3, "{output}");
    assert_eq!(
        parts[0].replace("8 nodes, 14 of 14 ports Active\n", "."),
        ".".repeat(parts[0].lines().count().max(1))
    );
    assert!(
        parts[1].ends_with("\n8 nodes, 14 of 14 ports Active\n"),
        "{output}"
    );
    assert!(
        parts[2].ends_with("\nerrors: switch1[3] ca3[1] SymbolErrorCounter\n"),
        "{output}"
    );
}

#[test]
fn the_box_brings_a_fabric_up_keeps_it_up_and_finds_a_bad_cable() {
    let mut compiler = compiler(
        "cc",
        &SIM,
        &format!("-std=c99 -pedantic {EXAMPLE}/box.c {EXAMPLE}/host.c"),
    );
    let linked = Linked::new(
        compiler
            .arg(SIM.join("libmadstack-sim.a"))
            .args(["-pthread", "-lm"]),
        "box",
    );
    assert_story(&run(&mut Command::new(linked.path())).success());
    assert!(
        std::fs::read_to_string(example().join("box.c"))
            .unwrap()
            .lines()
            .count()
            <= 60
    );
}

fn pkg_config(libraries: &Path, words: &str) -> Vec<String> {
    let flags = run(Command::new("pkg-config")
        .env("PKG_CONFIG_LIBDIR", libraries)
        .args(words.split(' ')))
    .success();
    flags.split_whitespace().map(Into::into).collect()
}

#[test]
#[ignore = "needs pkg-config and arm-none-eabi-gcc"]
fn pkg_config_builds_it_for_the_host_and_for_freertos() {
    let mut host = Command::new("cc");
    host.args(WARNINGS)
        .args(["box.c", "host.c"].map(|file| example().join(file)));
    let linked = Linked::new(
        host.args(pkg_config(&SIM, "--cflags --libs madstack-sim")),
        "box",
    );
    assert_story(&run(&mut Command::new(linked.path())).success());

    let (kernel, port, mut cross) = (
        freertos_kernel(),
        "portable/GCC/ARM_CM4F",
        Command::new("arm-none-eabi-gcc"),
    );
    cross.args([
        "-mcpu=cortex-m4",
        "-mfloat-abi=hard",
        "--specs=rdimon.specs",
    ]);
    for folder in [example(), kernel.join("include"), kernel.join(port)] {
        cross.arg("-I").arg(folder);
    }
    let renamed = Linked::new(
        Command::new("arm-none-eabi-gcc")
            .args([
                "-mcpu=cortex-m4",
                "-mfloat-abi=hard",
                "-Dmain=box_main",
                "-c",
            ])
            .arg(example().join("box.c"))
            .args(pkg_config(&FREERTOS, "--cflags madstack")),
        "box.o",
    );
    cross.args([
        renamed.path(),
        example().join("mps2.c"),
        kernel.join(port).join("port.c"),
    ]);
    cross.args(["tasks.c", "list.c", "queue.c"].map(|file| kernel.join(file)));
    cross.args(pkg_config(&FREERTOS, "--variable=sources madstack"));
    let image = Linked::new(
        cross.args(pkg_config(&FREERTOS, "--cflags --libs madstack")),
        "box",
    );
    let symbols = run(Command::new("arm-none-eabi-nm").arg(image.path())).success();
    assert!(symbols.contains("madstack_manage") && !symbols.contains("madstack_check_os"));
}

fn cmake(libraries: &Path, options: &[String]) -> TempDir {
    let build = TempDir::new().unwrap();
    let mut configure = Command::new("cmake");
    configure
        .arg("-S")
        .arg(example())
        .arg("-B")
        .arg(build.path());
    run(configure
        .arg(format!("-Dmadstack_DIR={}", libraries.display()))
        .args(options))
    .success();
    run(Command::new("cmake").arg("--build").arg(build.path())).success();
    build
}

#[test]
#[ignore = "needs cmake"]
fn cmake_builds_and_tests_it_on_the_host() {
    let build = cmake(&SIM, &[]);
    let report = run(Command::new("ctest")
        .arg("--output-on-failure")
        .current_dir(&build))
    .success();
    assert!(report.contains("0 tests failed out of 1"), "{report}");
}

#[test]
#[ignore = "needs cmake, arm-none-eabi-gcc and qemu-system-arm"]
fn under_freertos_it_manages_a_lossy_fabric_across_its_uart() {
    let options = [
        "--toolchain=cortex-m4.cmake".into(),
        format!("-DFREERTOS_KERNEL={}", freertos_kernel().display()),
    ];
    let build = cmake(&FREERTOS, &options);
    let uart = build.path().join("uart");
    let mut qemu = Running::spawn(
        Command::new("qemu-system-arm")
            .args([
                "-M",
                "mps2-an386",
                "-display",
                "none",
                "-monitor",
                "none",
                "-semihosting",
                "-serial",
            ])
            .arg(format!("unix:{},server=on", uart.display()))
            .arg("-kernel")
            .arg(build.path().join("box")),
    );
    wait_for("QEMU to listen", || {
        qemu.output()
            .contains("waiting for connection")
            .then_some(())
    });
    let served = Served::start(
        madstack_path(),
        &format!("--serial {}=ca1 --fault loss=0.1", uart.display()),
    );
    let mut wait_until =
        |text: &str| qemu.wait_for(text, |qemu| qemu.output().contains(text).then_some(()));
    wait_until("8 nodes, 14 of 14 ports Active");
    served.fault("bad-cable=switch1:3:0.1");
    wait_until("errors: switch1[3] ca3[1]");
}
