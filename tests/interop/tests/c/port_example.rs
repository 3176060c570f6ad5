//! The port example, on the host and on a Cortex-M4.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use crate::build::{FREERTOS, HOST, Linked, compiler, freertos_kernel, libraries, valgrind};
use mad_interop::{Finished, run};

pub(crate) const EXAMPLE: &str = "targets/libmadstack/examples/port";
const CORTEX_M4: &str = "--target thumbv7em-none-eabihf";
const ARM_FLAGS: &str = "-mcpu=cortex-m4 -mfloat-abi=hard --specs=rdimon.specs -Wl,--section-start=.vectors=0,--undefined=vectors";

static BARE_METAL: LazyLock<PathBuf> = LazyLock::new(|| libraries(CORTEX_M4));

fn for_host(defines: &str) -> Linked {
    let words = format!("-std=c99 -pedantic -pthread {defines} {EXAMPLE}/main.c {EXAMPLE}/posix.c");
    Linked::new(
        compiler("cc", &HOST, &words).arg(HOST.join("libmadstack.a")),
        "port",
    )
}

fn arm_compiler(libraries: &std::path::Path, defines: &str) -> Command {
    let words = format!("{ARM_FLAGS} {defines} {EXAMPLE}/main.c {EXAMPLE}/cortex-m4.c");
    let mut compiler = compiler("arm-none-eabi-gcc", libraries, &words);
    compiler.arg(libraries.join("libmadstack.a"));
    compiler
}

fn under_qemu(compiler: &mut Command) -> Finished {
    let image = Linked::new(compiler, "port.elf");
    run(Command::new("qemu-system-arm")
        .args(["-M", "mps2-an386", "-nographic", "-semihosting"])
        .args(["-icount", "6,sleep=off", "-kernel"])
        .arg(image.path()))
}

#[track_caller]
fn assert_requests_ended(output: &str) {
    assert!(
        output.contains("port 5: no answer, attempts 4\n"),
        "{output}"
    );
    assert!(
        output.contains("port 2: answered, attempts 3\n"),
        "{output}"
    );
    assert!(
        output.contains("8 requests: 7 answered, 1 timed out\n"),
        "{output}"
    );
}

#[track_caller]
pub(crate) fn assert_sound(finished: Finished) -> String {
    let output = finished.success();
    print!("{output}");
    for check in ["ticks-advance", "event-during-wait", "endless-wait"] {
        assert!(output.contains(&format!("passed   {check}")), "{output}");
    }
    assert!(!output.contains("warning"), "{output}");
    assert_requests_ended(&output);
    output
}

#[track_caller]
fn assert_has_timer(output: &str) {
    assert!(output.contains("passed   timer-advances"), "{output}");
}

#[track_caller]
fn assert_frozen(finished: Finished) {
    let output = finished.exited(1).stdout;
    let diagnosis = "FAILED   ticks-advance: the counter is frozen at 42; start the counter";
    assert!(output.contains(diagnosis), "{output}");
    assert_eq!(
        output.matches("warning: the counter is frozen").count(),
        1,
        "{output}"
    );
    assert_requests_ended(&output);
}

#[test]
#[ignore = "needs valgrind"]
fn a_posix_port_passes_the_kit_and_survives_loss() {
    assert_has_timer(&assert_sound(run(&mut valgrind(&for_host("")))));
}

#[test]
#[ignore = "needs valgrind"]
fn the_built_in_port_passes_the_kit_and_survives_loss() {
    assert_has_timer(&assert_sound(run(&mut valgrind(&for_host("-DBUILT_IN")))));
}

#[test]
fn the_kit_names_a_constant_counter_and_requests_still_end() {
    assert_frozen(run(&mut Command::new(for_host("-DFROZEN_TICKS").path())));
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and qemu-system-arm"]
fn a_cortex_m4_port_passes_the_kit_and_survives_loss() {
    assert_has_timer(&assert_sound(under_qemu(&mut arm_compiler(
        &BARE_METAL,
        "",
    ))));
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and qemu-system-arm"]
fn a_cortex_m4_survives_a_constant_counter() {
    assert_frozen(under_qemu(&mut arm_compiler(&BARE_METAL, "-DFROZEN_TICKS")));
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and qemu-system-arm"]
fn the_built_in_freertos_port_passes_the_kit_and_survives_loss() {
    let libraries = &*FREERTOS;
    let (kernel, port) = (freertos_kernel(), "portable/GCC/ARM_CM4F");
    let extras = "-DBUILT_IN -Wno-conversion -Itargets/firmware/freertos/c -Wl,--wrap=main \
                  tests/interop/c/freertos.c";
    let mut compiler = arm_compiler(libraries, extras);
    for folder in ["include", port] {
        compiler.arg("-I").arg(kernel.join(folder));
    }
    compiler.args(["tasks.c", "list.c", "queue.c"].map(|file| kernel.join(file)));
    compiler.args([
        kernel.join(port).join("port.c"),
        libraries.join("mad_freertos.c"),
    ]);
    assert_sound(under_qemu(&mut compiler));
}

#[test]
#[ignore = "needs musl-gcc and rust-src"]
fn the_built_in_posix_port_passes_the_kit_on_musl() {
    let libraries = libraries(&format!(
        "--only stack --debug --posix --target {}-unknown-linux-musl",
        std::env::consts::ARCH
    ));
    let words = format!("-static -DBUILT_IN -DNO_SIGNALS {EXAMPLE}/main.c {EXAMPLE}/posix.c");
    let linked = Linked::new(
        compiler("musl-gcc", &libraries, &words).arg(libraries.join("libmadstack.a")),
        "port",
    );
    assert_has_timer(&assert_sound(run(&mut Command::new(linked.path()))));
}
