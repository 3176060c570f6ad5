//! `--link serial`. `cargo xtask run` tries it on firmware.

#![cfg(target_os = "linux")]

use std::process::Command;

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
        let mut command = Command::new(env!("CARGO_BIN_EXE_madstack"));
        let output = command.args(["discover", "--link", &link]).output();
        let output = output.unwrap();
        let complaint = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(2), "{link}");
        assert!(complaint.contains(cause), "{link}: {complaint}");
    }
}
