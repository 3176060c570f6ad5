//! Each awkward part of Neutrino occurs in the model, and the backend survives it.

#![cfg(not(loom))]

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use mad_os_qnx::model::{self, Model, ModelOs};
use mad_os_qnx::{BACKSTOP, Channel, Errno, Neutrino, OpenError, PulseCode, QnxOs};
use mad_osal::kit::{Check, Skip};
use mad_osal::{ClockSpecError, Osal, Ticks, Timebase, Wait, Wake, Wakeup};

const MILLISECOND: Wait = Wait::For(Ticks(1_000_000));
/// A tick of 4 s stretches the backstop to a minute, so only a pulse can end a wait promptly.
const SLOW_TICK: u32 = 4_000_000_000;

fn port(kernel: &Model) -> ModelOs {
    QnxOs::new(Arc::new(Channel::open(kernel.clone()).unwrap()))
}

/// Runs `wait`, and `act` once that has blocked in a receive.
fn while_blocked<T>(kernel: &Model, wait: impl FnOnce() -> T, act: impl FnOnce() + Send) -> T {
    let receives = kernel.tally().receives;
    thread::scope(|scope| {
        scope.spawn(|| {
            while kernel.tally().receives == receives {
                thread::sleep(Duration::from_micros(100));
            }
            act();
        });
        wait()
    })
}

#[test]
fn the_backend_passes_the_kit_amid_every_mishap() {
    let mut os = model::open().unwrap();
    let report = mad_kit_host::check(&mut os);
    assert!(report.passed(), "{report}");
    let ran = |(check, why)| why == Skip::Inconclusive || check == Check::Wrap;
    assert!(report.skipped().all(ran), "{report}");

    let tally = os.channel().kernel().tally();
    assert!(tally.signals > 0 && tally.strays > 0, "{tally:?}");
    assert!(tally.failed_sends > 0, "{tally:?}");
    assert_eq!((tally.cleared_timeouts, tally.unbounded_receives), (0, 0));
}

#[test]
fn time_moves_by_whole_ticks_and_no_timeout_is_early() {
    let mut os = port(&Model::with_tick(10_000_000));
    assert_eq!(os.clock().step(), Ticks(10_000_000));
    let mut time = Timebase::new(&mut os);
    let timeout = Duration::from_millis(5);
    for phase in [0, 3, 6, 9] {
        thread::sleep(Duration::from_millis(phase));
        assert_eq!(os.ticks().0 % 10_000_000, 0);
        let start = Instant::now();
        let deadline = time.now(&mut os).deadline(timeout);
        // Reading without waiting, so that only the step can keep the timeout from being early.
        while !time.now(&mut os).has_reached(deadline) {
            thread::sleep(Duration::from_micros(200));
        }
        assert!(start.elapsed() >= timeout);
    }
}

#[test]
fn any_other_kernel_call_clears_a_timeout() {
    let kernel = Model::calm();
    let channel = kernel.channel_create().unwrap();
    kernel.timer_timeout(1).unwrap();
    assert_eq!(kernel.msg_receive_pulse(channel), Err(Errno::ETIMEDOUT));

    kernel.timer_timeout(1).unwrap();
    kernel.clock_time().unwrap();
    let rescue = || {
        thread::sleep(Duration::from_millis(20));
        kernel.signal();
    };
    let received = while_blocked(&kernel, || kernel.msg_receive_pulse(channel), rescue);
    assert_eq!(received, Err(Errno::EINTR));
    let tally = kernel.tally();
    assert_eq!((tally.cleared_timeouts, tally.unbounded_receives), (1, 1));
}

#[test]
fn a_signal_is_a_spurious_wake_and_the_next_wait_is_bounded_again() {
    let kernel = Model::calm();
    let mut os = port(&kernel);
    kernel.signal();
    assert_eq!(os.wait(MILLISECOND), Wakeup::Spurious);
    assert_eq!(kernel.tally().signals, 1);
    assert_eq!(os.wait(MILLISECOND), Wakeup::Elapsed);
}

#[test]
fn a_stray_pulse_of_any_code_is_neither_an_event_nor_a_timeout() {
    let kernel = Model::calm();
    let mut os = port(&kernel);
    for code in i8::MIN..=i8::MAX {
        kernel.send_stray(PulseCode(code));
        assert_eq!(os.wait(MILLISECOND), Wakeup::Spurious, "code {code}");
    }
    assert_eq!(os.wait(MILLISECOND), Wakeup::Elapsed);
}

#[test]
fn an_event_whose_pulse_is_refused_is_found_by_the_backstop() {
    let kernel = Model::calm();
    let mut os = port(&kernel);
    let waker = os.waker();
    kernel.fail_sends(u32::MAX);
    let wait = || while os.wait(Wait::Forever) != Wakeup::Event {};
    while_blocked(&kernel, wait, || waker.wake());
    assert_eq!(os.channel().refused_pulses(), 1);
}

#[test]
fn a_refused_pulse_does_not_suppress_the_next() {
    let kernel = Model::with_tick(SLOW_TICK);
    let mut os = port(&kernel);
    let waker = os.waker();
    kernel.fail_sends(2);
    waker.wake();
    assert_eq!(os.wait(Wait::Poll), Wakeup::Event);

    let wakeup = while_blocked(&kernel, || os.wait(Wait::Forever), || waker.wake());
    assert_eq!(wakeup, Wakeup::Event);
    assert_eq!((kernel.tally().sends, kernel.tally().failed_sends), (3, 2));
}

#[test]
fn a_storm_of_wakes_queues_one_pulse() {
    let kernel = Model::calm();
    let mut os = port(&kernel);
    for _ in 0..1000 {
        os.waker().wake();
        assert_eq!(os.wait(Wait::Poll), Wakeup::Event);
    }
    assert_eq!(kernel.tally().sends, 1);
}

#[test]
fn a_wait_that_the_backstop_ends_is_not_reported_as_elapsed() {
    let mut os = port(&Model::calm());
    let longer = os.clock().rate().ticks_covering(BACKSTOP * 2);
    assert_eq!(os.wait(Wait::For(longer)), Wakeup::Spurious);
}

#[test]
fn a_waker_keeps_the_connection_and_the_last_one_releases_it() {
    let kernel = Model::calm();
    let waker = port(&kernel).waker();
    assert_eq!(kernel.tally().open_objects, 3);
    drop(waker);
    assert_eq!(kernel.tally().open_objects, 0);
}

#[test]
fn a_zero_clock_period_is_refused() {
    let error = Channel::open(Model::with_tick(0)).unwrap_err();
    assert_eq!(error, OpenError::Period(ClockSpecError::ZeroStep));
}
