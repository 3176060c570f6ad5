//! Runs the tests in `c/`, which use `libmadstack.a` through its header.

use std::process::Command;

use crate::build::{HOST, Linked, SIM, compiler, valgrind};
use mad_interop::run;

fn link(name: &str) -> Linked {
    let words = format!("-std=c11 -pthread tests/interop/c/{name}.c");
    let (folder, archive) = if name == "services" {
        (&SIM, "libmadstack-sim.a")
    } else {
        (&HOST, "libmadstack.a")
    };
    Linked::new(
        compiler("cc", folder, &words)
            .arg(folder.join(archive))
            .arg("-lm"),
        "test",
    )
}

fn passes(name: &str) {
    run(&mut Command::new(link(name).path())).success();
}

#[test]
fn bad_arguments_get_an_error_code() {
    passes("arguments");
}

#[test]
fn stale_handles_and_reentry_get_an_error_code() {
    passes("handles");
}

#[test]
fn every_send_ends_once() {
    passes("requests");
}

#[test]
fn agents_serve_requests_and_tables() {
    passes("serving");
}

#[test]
fn the_services_work_on_a_simulated_fabric() {
    passes("services");
}

#[test]
fn other_contexts_deliver_during_a_poll() {
    passes("interrupts");
}

#[test]
fn the_lock_works_where_a_mutex_must_be_made_at_run_time() {
    let words = "-std=c11 -pthread tests/interop/c/interrupts.c tests/interop/c/strict_mutex.c \
                 -Wl,--wrap=pthread_mutex_init,--wrap=pthread_mutex_lock";
    let linked = Linked::new(
        compiler("cc", &HOST, words).arg(HOST.join("libmadstack.a")),
        "test",
    );
    run(&mut Command::new(linked.path())).success();
}

#[test]
#[ignore = "needs valgrind"]
fn the_tests_are_clean_under_valgrind() {
    for name in ["arguments", "handles", "requests", "serving", "services"] {
        run(&mut valgrind(&link(name))).success();
    }
}

#[test]
fn the_library_needs_no_heap_and_exports_no_name_that_could_clash() {
    let symbols = run(Command::new("nm")
        .arg("-gP")
        .arg(HOST.join("libmadstack.a")))
    .success();
    let ours = symbols
        .lines()
        .skip_while(|line| !line.contains("[mad_c-"))
        .skip(1)
        .filter(|line| !line.starts_with("bfd plugin"))
        .take_while(|line| !line.ends_with(':'));
    let (mut defined, mut needed) = (Vec::new(), Vec::new());
    for (name, rest) in ours.filter_map(|line| line.split_once(' ')) {
        if rest.starts_with('U') {
            &mut needed
        } else {
            &mut defined
        }
        .push(name);
    }
    assert!(defined.contains(&"madstack_open") && needed.contains(&"memcpy"));
    needed.retain(|name| name.contains("alloc") || name.contains("mmap"));
    defined.retain(|name| !name.starts_with("madstack_") && !name.starts_with('_'));
    assert_eq!((needed, defined), (vec![], vec![]));
}
