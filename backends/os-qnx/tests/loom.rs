//! However the threads interleave, with up to three preemptions, a wake ends the wait and
//! publishes what was written before it.

#![cfg(loom)]

use std::sync::Arc;

use loom::sync::atomic::{AtomicBool, Ordering::Relaxed};
use loom::sync::{Condvar, Mutex};
use mad_os_qnx::{Channel, ChannelId, ConnectionId, Errno, Neutrino, PulseCode, QnxOs, TimerId};
use mad_osal::{Osal, Wait, Wake, Wakeup};

/// A kernel whose timeouts never fire, so a lost wake-up is a deadlock, which loom reports.
#[derive(Default)]
struct Timeless {
    pulses: Mutex<Vec<PulseCode>>,
    sent: Condvar,
}

impl Neutrino for Timeless {
    fn channel_create(&self) -> Result<ChannelId, Errno> {
        Ok(ChannelId(1))
    }

    fn channel_destroy(&self, _: ChannelId) -> Result<(), Errno> {
        Ok(())
    }

    fn connect_attach(&self, _: ChannelId) -> Result<ConnectionId, Errno> {
        Ok(ConnectionId(1))
    }

    fn connect_detach(&self, _: ConnectionId) -> Result<(), Errno> {
        Ok(())
    }

    fn clock_time(&self) -> Result<u64, Errno> {
        Ok(0)
    }

    fn clock_period(&self) -> Result<u32, Errno> {
        Ok(1)
    }

    fn timer_create(&self) -> Result<TimerId, Errno> {
        Ok(TimerId(0))
    }

    fn timer_destroy(&self, _: TimerId) -> Result<(), Errno> {
        Ok(())
    }

    fn timer_settime(&self, _: TimerId, _: u64) -> Result<(), Errno> {
        Ok(())
    }

    fn timer_info(&self, _: TimerId) -> Result<u64, Errno> {
        Ok(0)
    }

    fn timer_timeout(&self, _: u64) -> Result<(), Errno> {
        Ok(())
    }

    fn msg_receive_pulse(&self, _: ChannelId) -> Result<PulseCode, Errno> {
        let mut pulses = self.pulses.lock().unwrap();
        loop {
            match pulses.pop() {
                Some(code) => return Ok(code),
                None => pulses = self.sent.wait(pulses).unwrap(),
            }
        }
    }

    fn msg_send_pulse(&self, _: ConnectionId, code: PulseCode) -> Result<(), Errno> {
        let mut pulses = self.pulses.lock().unwrap();
        assert!(pulses.is_empty(), "a second pulse was queued");
        pulses.push(code);
        self.sent.notify_one();
        Ok(())
    }
}

#[test]
fn no_wake_from_two_threads_is_lost() {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(3);
    model.check(|| {
        let mut os = QnxOs::new(Arc::new(Channel::open(Timeless::default()).unwrap()));
        let work = [(); 2].map(|()| {
            let (posted, waker) = (Arc::new(AtomicBool::new(false)), os.waker());
            let seen = Arc::clone(&posted);
            loom::thread::spawn(move || {
                posted.store(true, Relaxed);
                waker.wake();
            });
            seen
        });
        while !work.iter().all(|posted| posted.load(Relaxed)) {
            while os.wait(Wait::Forever) != Wakeup::Event {}
        }
    });
}
