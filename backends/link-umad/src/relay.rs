//! Only libc's `poll` can wait on a descriptor of `ibsim-run`'s, and on nothing else meanwhile. So
//! a thread does that, and copies what it reads to a real socket.

use std::io;
use std::os::unix::net::UnixDatagram;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use mad_core::wire::Mad;

use crate::Header;
use crate::sys::Descriptor;

/// How soon the thread notices that it is to stop.
const GLANCE_MS: u8 = 20;

#[derive(Debug)]
pub(crate) struct Relay {
    pub(crate) socket: UnixDatagram,
    stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Relay {
    pub(crate) fn start(source: Descriptor) -> io::Result<Self> {
        let (socket, far_end) = UnixDatagram::pair()?;
        socket.set_nonblocking(true)?;
        far_end.set_write_timeout(Some(Duration::from_millis(GLANCE_MS.into())))?;
        let stop = Arc::new(AtomicBool::new(false));
        let stopped = Arc::clone(&stop);
        let thread = thread::Builder::new().spawn(move || copy(&source, &far_end, &stopped))?;
        Ok(Self {
            socket,
            stop,
            thread: Some(thread),
        })
    }
}

fn copy(source: &Descriptor, sink: &UnixDatagram, stop: &AtomicBool) {
    let mut bytes = [0; Header::LEN + Mad::LEN];
    let mut unsent = None;
    while !stop.load(Ordering::Relaxed) {
        match unsent.or_else(|| source.read(&mut bytes).ok()) {
            Some(len) => unsent = sink.send(&bytes[..len]).is_err().then_some(len),
            None => source.wait(GLANCE_MS.into()),
        }
    }
}

impl Drop for Relay {
    /// At exit, `ibsim-run`'s library frees what the thread is waiting on.
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
        let _ = self.thread.take().map(JoinHandle::join);
    }
}
