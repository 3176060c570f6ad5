//! `--link serial`. `cargo xtask run` tries it on firmware.

mod support;

use mad_peers::run;
use support::command;

#[test]
fn a_line_that_cannot_be_used_is_bad_input_with_its_cause() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let path = file.path().display();
    for (link, cause) in [
        (format!("serial:{path}"), "as a serial port"),
        (format!("serial:{path}.absent"), "No such file"),
        (format!("serial:{path}@fast"), "is no baud rate"),
        (format!("serial:{path}@0"), "is no baud rate"),
        ("serial".into(), "serial:PATH"),
    ] {
        let complaint = run(command("discover --link").arg(&link)).exited(2).stderr;
        assert!(complaint.contains(cause), "{link}: {complaint}");
    }
}
