//! The calls as futures, on an executor in virtual time and on threads.

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use embassy_futures::join::{join, join3};
use embassy_futures::select::{Either, select};
use mad_core::attr::{NodeDescription, NodeInfo, PortInfo};
use mad_core::discover::{Discovery, NodeSlot, PortSlot};
use mad_core::share::{AsyncDesk, Signal, SubmitError};
use mad_core::wire::Lid;
use mad_core::{AgentConfig, Async, CallError, Handler, Interface, Request, Target};
use mad_link_sim::SimLink;
use mad_os_linux::{LinuxOs, LinuxWaker};
use mad_os_virtual::VirtualOs;
use mad_osal::{AsyncOsal, ClockSpec, FaultyClock, InjectedFault, Osal, Stamp, Wake};

use crate::fixture::*;

/// Runs one future. Time moves only when it is not woken, and a lost wake-up is a panic.
#[derive(Default)]
struct Executor {
    os: VirtualOs,
    alarm: Cell<Option<Duration>>,
    signal: Signal,
}

#[derive(Default)]
struct Flag(AtomicBool);

impl std::task::Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.0.store(true, SeqCst);
    }
}

impl Executor {
    fn run<T>(&self, future: impl Future<Output = T>) -> T {
        let (mut future, flag) = (pin!(future), Arc::new(Flag::default()));
        let waker = Waker::from(Arc::clone(&flag));
        for _ in 0..1_000_000 {
            self.alarm.set(None);
            if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
                return output;
            }
            if !flag.0.swap(false, SeqCst) {
                let alarm = self.alarm.get().expect("nothing will wake the task");
                self.os.advance(alarm - self.os.elapsed());
            }
        }
        panic!("the task never rests");
    }

    async fn sleep(&self, length: Duration) {
        let end = self.os.elapsed() + length;
        poll_fn(|_| {
            if self.os.elapsed() >= end {
                return Poll::Ready(());
            }
            self.alarm
                .set(Some(self.alarm.get().map_or(end, |other| other.min(end))));
            Poll::Pending
        })
        .await;
    }

    fn interface(
        &self,
        fault: Option<InjectedFault>,
    ) -> Interface<'static, Async<'_, Port<'_>>, SimLink> {
        let port = Port(self, FaultyClock::new(self.os.clone(), fault));
        Interface::new(
            Async::new(port, &self.signal),
            SimLink::built_in(),
            memory(),
        )
    }
}

struct Port<'e>(&'e Executor, FaultyClock<VirtualOs>);

impl AsyncOsal for Port<'_> {
    fn clock(&self) -> ClockSpec {
        self.1.clock()
    }

    fn ticks(&mut self) -> Stamp {
        self.1.ticks()
    }

    async fn sleep(&mut self, length: Duration) {
        self.0.sleep(length).await;
    }

    fn timer(&self) -> Option<ClockSpec> {
        self.1.timer()
    }

    fn timer_ticks(&mut self) -> Stamp {
        self.1.timer_ticks()
    }
}

/// Runs `tasks` to their end, beside `runner`.
async fn beside<T>(runner: impl Future, tasks: impl Future<Output = T>) -> T {
    match select(runner, tasks).await {
        Either::First(_) => panic!("the runner has ended"),
        Either::Second(output) => output,
    }
}

#[test]
fn a_lost_request_ends_on_time_whatever_the_clock_does_and_however_busy_the_task() {
    use InjectedFault::*;
    for fault in [None, Some(Frozen), Some(Backward), Some(Jump), Some(Wrap)] {
        let executor = Executor::default();
        let mut ib = executor.interface(fault);
        let disturb = async {
            loop {
                executor.sleep(millis(3)).await;
                (&executor.signal).wake();
            }
        };
        let result = executor.run(beside(disturb, ib.get::<NodeInfo>(nowhere())));
        assert!(matches!(result, Err(CallError::TimedOut { .. })));
        let took = executor.os.elapsed().as_millis();
        assert!((796..830).contains(&took), "{fault:?}: {took} ms");
        assert_eq!(
            ib.driver.take_clock_fault().is_some(),
            fault.is_some_and(|fault| fault != Wrap)
        );
    }
}

#[test]
fn dropping_a_call_cancels_it_and_frees_its_slot() {
    let executor = Executor::default();
    let mut ib = executor.interface(None);
    executor.run(beside(
        ib.get::<NodeInfo>(nowhere()),
        executor.sleep(millis(50)),
    ));
    assert_eq!(ib.stack.counters().cancelled, 1);
    assert!(ib.stack.is_idle());
    let port = executor.run(ib.update(route("0,1,3"), |port: &mut PortInfo| port.set_lid(Lid(42))));
    assert_eq!(port.unwrap().lid(), Lid(42));
}

#[test]
fn a_run_that_was_dropped_goes_on_later() {
    let executor = Executor::default();
    let mut ib = executor.interface(None);
    let fabric = ib.driver.link_mut().fabric_mut();
    fabric
        .set_muted(
            fabric
                .topology()
                .attachment_point(Some("ca3"))
                .unwrap()
                .node,
            true,
        )
        .unwrap();
    let (mut nodes, mut ports) = ([NodeSlot::EMPTY; 16], [PortSlot::EMPTY; 64]);
    let mut sweep = Discovery::new(
        ib.register(AgentConfig::client()).unwrap(),
        &mut nodes,
        &mut ports,
    );
    executor.run(async {
        beside(ib.run(&mut sweep), executor.sleep(millis(50))).await;
        // The sweep's last request ends meanwhile.
        ib.get::<NodeInfo>(nowhere()).await.unwrap_err();
        ib.run(&mut sweep).await;
    });
    assert_eq!((sweep.node_count(), sweep.unreachable().count()), (7, 1));
}

#[test]
fn tasks_await_at_once_and_long_replies_reach_them_whole() {
    let executor = Executor::default();
    let (desk, mut ib) = (AsyncDesk::<3, _>::empty(), executor.interface(None));
    let server = Handler::new(ib.register(vendor_server()).unwrap(), serve_pattern);
    let clerk = desk.open(
        ib.register(AgentConfig::client().rmpp()).unwrap(),
        &executor.signal,
    );
    let long = async |lens: &[usize]| {
        for &len in lens {
            let (get, mut buffer) = (get_pattern(len), vec![0xee; len + 300]);
            let data = desk
                .call(Request::new(ourselves(), &get), &mut buffer)
                .await;
            assert_eq!(data, Ok(&pattern(len)[..]));
            assert_eq!(buffer[len..], [0xee; 300]);
        }
        assert_eq!(
            executor.os.elapsed(),
            Duration::ZERO,
            "the lost request held this up"
        );
    };
    let tasks = join3(
        desk.get::<NodeInfo>(nowhere()),
        long(&[5000, 216, 472]),
        long(&[217, 473, 3000]),
    );
    let (lost, ..) = executor.run(beside(ib.run(&mut (server, clerk)), tasks));
    assert!(matches!(lost, Err(CallError::TimedOut { .. })));
}

#[test]
fn a_call_that_is_dropped_at_any_point_leaves_no_seat_slot_or_buffer_behind() {
    let executor = Executor::default();
    let (desk, mut ib) = (AsyncDesk::<1, _>::empty(), executor.interface(None));
    let server = Handler::new(ib.register(vendor_server()).unwrap(), serve_pattern);
    let clerk = desk.open(
        ib.register(AgentConfig::client().rmpp()).unwrap(),
        &executor.signal,
    );
    let tasks = async {
        let (get, mut buffer) = (get_pattern(3000), [0; 3000]);
        let request = Request::new(ourselves(), &get);
        for polls in 1.. {
            let (mut call, mut left) = (desk.call(request, &mut buffer), polls);
            let has_ended = poll_fn(|task| {
                left -= 1;
                match Pin::new(&mut call).poll(task) {
                    Poll::Pending if left > 0 => Poll::Pending,
                    progress => Poll::Ready(progress.is_ready()),
                }
            })
            .await;
            drop(call);
            assert_eq!(
                desk.call(request, &mut buffer).await,
                Ok(&pattern(3000)[..])
            );
            executor.sleep(millis(60_000)).await;
            if has_ended {
                return polls;
            }
        }
        0
    };
    let polls = executor.run(beside(ib.run(&mut (server, clerk)), tasks));
    assert!(
        polls > 12,
        "there are only six buffers to leak, and {polls} points"
    );
    assert!(ib.stack.is_idle());
}

#[test]
fn an_update_keeps_its_seat_and_one_task_too_many_is_told() {
    let executor = Executor::default();
    let (desk, mut ib) = (AsyncDesk::<1, _>::empty(), executor.interface(None));
    let mut clerk = desk.open(
        ib.register(AgentConfig::client()).unwrap(),
        &executor.signal,
    );
    let update = desk.update(route("0,1,3"), |port: &mut PortInfo| port.set_lid(Lid(42)));
    let tasks = join(update, desk.get::<NodeInfo>(Target::LOCAL));
    let (port, extra) = executor.run(beside(ib.run(&mut clerk), tasks));
    assert_eq!(
        (port.unwrap().lid(), extra),
        (Lid(42), Err(SubmitError::Full.into()))
    );
}

#[test]
fn tasks_on_other_threads_can_await_a_stack_that_blocks() {
    static DESK: AsyncDesk<4, LinuxWaker> = AsyncDesk::empty();
    let os = LinuxOs::new().unwrap();
    std::thread::spawn(move || {
        let waker = os.waker();
        let mut ib = Interface::new(os, SimLink::built_in(), memory());
        let mut clerk = DESK.open(ib.register(AgentConfig::client()).unwrap(), waker);
        ib.run(&mut clerk);
    });
    let tasks = [2, 3, 4, 5].map(|port| {
        let task = async move {
            for _ in 0..200 {
                let name = DESK
                    .get::<NodeDescription>(route(&format!("0,1,{port}")))
                    .await;
                assert_eq!(name.unwrap().text(), format!("ca{port}"));
            }
        };
        std::thread::spawn(|| pollster::block_on(task))
    });
    for task in tasks {
        task.join().unwrap();
    }
}

#[test]
fn the_runner_can_move_between_threads() {
    struct Stopped;

    impl AsyncOsal for Stopped {
        fn clock(&self) -> ClockSpec {
            ClockSpec::NANOSECONDS
        }

        fn ticks(&mut self) -> Stamp {
            Stamp(0)
        }

        fn sleep(&mut self, _: Duration) -> impl Future<Output = ()> {
            std::future::pending()
        }
    }

    static SIGNAL: Signal = Signal::new();
    let task = async {
        let mut ib = Interface::new(Async::new(Stopped, &SIGNAL), SimLink::built_in(), memory());
        ib.get::<NodeDescription>(Target::LOCAL).await
    };
    let name = std::thread::spawn(|| pollster::block_on(task))
        .join()
        .unwrap();
    assert_eq!(name.unwrap().text(), "ca1");
}
