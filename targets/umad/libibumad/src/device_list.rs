//! Linked lists of device names.

use std::ffi::{c_char, c_int};
use std::{iter, ptr};

use crate::{c, devices};

/// `struct umad_device_node`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Node {
    next: *mut Node,
    name: *const c_char,
}

/// Each node with a copy of it, so that the node may be changed or freed.
///
/// # Safety
///
/// `head` is null or a list.
unsafe fn walk(head: *mut Node) -> Vec<(*mut Node, Node)> {
    // SAFETY: every pointer in a list is null or a node.
    let visit = |at: *mut Node| Some((at, unsafe { c::read(at) }.ok()?));
    iter::successors(visit(head), |(_, node)| visit(node.next)).collect()
}

#[unsafe(no_mangle)]
extern "C" fn madstack_umad_get_ca_device_list() -> *mut Node {
    let node = Node {
        next: ptr::null_mut(),
        name: devices::NAME.as_ptr(),
    };
    let (list, errno) = match devices::only().and_then(|_| c::allocate(&[node])) {
        Ok(list) => (list, 0),
        Err(error) => (ptr::null_mut(), error.errno()),
    };
    // Callers tell an empty list from a failure by `errno`.
    c::fail(errno);
    list
}

#[unsafe(no_mangle)]
unsafe extern "C" fn madstack_umad_free_ca_device_list(head: *mut Node) {
    // SAFETY: the caller gives a list whose nodes are from `calloc`.
    unsafe {
        walk(head)
            .into_iter()
            .for_each(|(at, _)| libc::free(at.cast()))
    };
}

/// A `size` of zero stands for the list's own. Unlike most, this gives a positive `errno`.
#[unsafe(no_mangle)]
unsafe extern "C" fn madstack_umad_sort_ca_device_list(head: *mut *mut Node, size: usize) -> c_int {
    // SAFETY: the caller gives the place of a list.
    let Ok(mut nodes) = (unsafe { c::read(head).map(|first| walk(first)) }) else {
        return libc::EINVAL;
    };
    if size != 0 && size != nodes.len() {
        return libc::EINVAL;
    }
    // SAFETY: each name is a string.
    nodes.sort_by_key(|(_, node)| unsafe { c::string(node.name) });
    let first = nodes
        .into_iter()
        .rfold(ptr::null_mut(), |next, (at, node)| {
            // SAFETY: a node was read from there.
            unsafe { at.write_unaligned(Node { next, ..node }) };
            at
        });
    // SAFETY: the list's start was read from there.
    unsafe { head.write_unaligned(first) };
    0
}
