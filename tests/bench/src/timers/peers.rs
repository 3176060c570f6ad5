//! Other timer queues, each used in the way that suits it best.

use std::hint::black_box;
use std::sync::Arc;
use std::task::{Wake, Waker};
use std::time::{Duration, Instant};

use embassy_time_queue_utils::queue_generic::ConstGenericQueue;
use heapless::binary_heap::{BinaryHeap, Min};
use nexus_timer::Wheel;

/// A heap cannot cancel, so stale entries stay until it is full and are then swept out together.
pub(super) fn binary_heap<const CAPACITY: usize>() -> impl FnMut(usize, u64) {
    let mut heap = BinaryHeap::<(u64, usize), Min, CAPACITY>::new();
    let mut current = vec![0; CAPACITY];
    move |timer, expiry| {
        current[timer] = expiry;
        if heap.is_full() {
            let entries = std::mem::take(&mut heap).into_vec();
            for live in entries.into_iter().filter(|&(at, t)| current[t] == at) {
                let _ = heap.push(live);
            }
        }
        let _ = black_box(&mut heap).push((expiry, timer));
    }
}

/// Embassy's queue cannot cancel either. It is charged only for arming.
pub(super) fn embassy<const CAPACITY: usize>() -> impl FnMut(usize, u64) {
    struct Task;
    impl Wake for Task {
        fn wake(self: Arc<Self>) {
            unreachable!("no timer expires, and the queue has room for all");
        }
    }
    let wakers: Vec<Waker> = (0..CAPACITY).map(|_| Arc::new(Task).into()).collect();
    let mut queue = ConstGenericQueue::<CAPACITY>::new();
    move |timer, expiry| {
        black_box(queue.schedule_wake(expiry, &wakers[timer]));
    }
}

pub(super) fn nexus(capacity: usize) -> impl FnMut(usize, u64) {
    let start = Instant::now();
    let mut wheel = Wheel::unbounded(capacity, start);
    let mut handles: Vec<_> = (0..capacity).map(|_| None).collect();
    move |timer, expiry| {
        let expiry = start + Duration::from_nanos(expiry);
        handles[timer] = Some(match handles[timer].take() {
            Some(handle) => wheel.reschedule(handle, expiry),
            None => wheel.schedule(expiry, timer),
        });
    }
}
