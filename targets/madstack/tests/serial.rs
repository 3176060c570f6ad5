//! `--link serial`. `cargo xtask run` tries it on firmware.

mod support;

use std::fs::File;
use std::io::{Read, Write};

use mad_core::wire::{Packet, Status};
use mad_interop::{Running, run};
use mad_link_serial::{Decoder, Frame};
use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};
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

fn next_packet(line: &mut File) -> Packet {
    let (mut decoder, mut packet, mut byte) = (Decoder::new(), Packet::EMPTY, [0]);
    loop {
        line.read_exact(&mut byte).unwrap();
        if decoder.push(byte[0], &mut packet) == Some(Ok(())) {
            return packet;
        }
    }
}

fn answer(line: &mut File, mut request: Packet, name: &str) {
    request.mad.make_response(Status::OK);
    request.mad.as_bytes_mut()[64..][..name.len()].copy_from_slice(name.as_bytes());
    // The far end has turned it round, and stepped its pointer back onto the cable.
    request.mad.as_bytes_mut()[6] = 1;
    line.write_all(Frame::new(&request).as_bytes()).unwrap();
}

#[test]
fn a_query_does_not_take_the_late_reply_to_the_one_before() {
    let controller = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    pty::unlockpt(&controller).unwrap();
    let path = pty::ptsname(&controller, [])
        .unwrap()
        .into_string()
        .unwrap();
    let _keeps_it_open =
        rustix::fs::open(&path, OFlags::RDWR | OFlags::NOCTTY, Mode::empty()).unwrap();
    let mut line = File::from(controller);
    // This backend's counter starts at zero in every run.
    let query = format!(
        "query node-description --route 0,1 --retries 0 --os bare-metal --link serial:{path}"
    );

    run(command(&query).arg("--timeout=1")).exited(1);
    let first = next_packet(&mut line);
    let running = Running::spawn(command(&query).arg("--timeout=60000"));
    let second = next_packet(&mut line);
    answer(&mut line, first, "stale");
    answer(&mut line, second, "fresh");
    let printed = running.finish().success();
    assert!(printed.contains("fresh"), "{printed}");
}
