/*
 * madstack: an InfiniBand management datagram (MAD) stack with no heap.
 * SPDX-License-Identifier: MIT OR Apache-2.0
 *
 * Generated from the library's source. docs/c-interface.md is the manual.
 *
 * A stack runs on an OS port (madstack_os) and one InfiniBand port of a driver (madstack_link).
 * Open it, register an agent, send, and run it: every send ends in exactly one madstack_event.
 *
 * Structs. Zero one, set `size` to its sizeof, and fill in what you need: zero asks for the
 * default. Later releases only add fields at the end, so old programs keep working. Where the
 * library fills in `size`, touch no field beyond it.
 *
 * Enums. Later releases may add values to any of them, so give each switch a default.
 *
 * Errors. A call that returns an error has done nothing, unless it says otherwise. Null and
 * misaligned pointers are refused; any other pointer must be good for its stated size.
 *
 * Contexts. Each call names one of these:
 *   thread  Any thread or task, but no interrupt or signal handler.
 *   owner   Likewise, and one call at a time on a stack. A call from one of that stack's
 *           callbacks, or while another is in progress, gets MADSTACK_E_REENTERED.
 *   any     Also callbacks, other threads and, if the OS's `wake` allows it, interrupt and
 *           signal handlers. On QNX that means interrupt threads, and no InterruptAttach handler.
 *
 * Callbacks. The OS's `wake` runs in any context. The others run one at a time, inside a `thread`
 * or `owner` call. They must return: no longjmp, exception or thread cancellation may pass through.
 */

#ifndef MADSTACK_H
#define MADSTACK_H

#include <stddef.h>
#include <stdint.h>

/// The length of the `uint64_t` array that a stack needs, given the fields of its
/// `madstack_config`. `rmpp_bytes` is `rmpp_buffers * rmpp_buffer_bytes`.
#define MADSTACK_WORDS(slot_count, agent_count, inbox, rmpp_bytes)                                 \
    (MADSTACK_BASE_WORDS + (size_t)(slot_count) * MADSTACK_SLOT_WORDS +                            \
     (size_t)(agent_count) * MADSTACK_AGENT_WORDS + (size_t)(inbox) * MADSTACK_INBOX_WORDS +       \
     ((size_t)(rmpp_bytes) + 7) / 8)

/// The same for `madstack_discover`, given the fields of its `madstack_subnet_config`.
#define MADSTACK_SUBNET_WORDS(node_count, port_count)                                              \
    (MADSTACK_SUBNET_BASE_WORDS + (size_t)(node_count) * MADSTACK_SUBNET_NODE_WORDS +              \
     (size_t)(port_count) * MADSTACK_SUBNET_PORT_WORDS)

/// The same for `madstack_manage`.
#define MADSTACK_MANAGER_WORDS(node_count, port_count, switch_count)                               \
    (MADSTACK_MANAGER_BASE_WORDS + (size_t)(node_count) * MADSTACK_MANAGER_NODE_WORDS +            \
     (size_t)(port_count) * MADSTACK_MANAGER_PORT_WORDS +                                          \
     (size_t)(switch_count) * MADSTACK_MANAGER_SWITCH_WORDS +                                      \
     (size_t)(switch_count) * ((size_t)(port_count) / 64 + 1) * MADSTACK_MANAGER_BLOCK_WORDS)

/// The same for `madstack_read_counters`.
#define MADSTACK_COUNTER_WORDS(port_count)                                                         \
    (MADSTACK_COUNTER_BASE_WORDS + (size_t)(port_count) * MADSTACK_COUNTER_PORT_WORDS)

/// As a limit in ticks: block until the event is raised.
#define MADSTACK_WAIT_FOREVER UINT64_MAX

/// The words of `uint64_t` that the built-in OS port needs.
#define MADSTACK_OS_WORDS 64

/// The length of a MAD.
#define MADSTACK_MAD_BYTES 256

/// The words of `uint64_t` that a serial link needs.
#define MADSTACK_SERIAL_WORDS 144

/// The words of `uint64_t` that an SMA needs.
#define MADSTACK_SMA_WORDS 96

/// A term of `MADSTACK_WORDS`: what every stack needs.
#define MADSTACK_BASE_WORDS 352

/// A term of `MADSTACK_WORDS`: what a slot needs.
#define MADSTACK_SLOT_WORDS 60

/// A term of `MADSTACK_WORDS`: what an agent needs.
#define MADSTACK_AGENT_WORDS 8

/// A term of `MADSTACK_WORDS`: what an entry of the inbox needs.
#define MADSTACK_INBOX_WORDS 42

/// As the timeout of `madstack_run`: none.
#define MADSTACK_RUN_FOREVER UINT32_MAX

/// Room for every reason to drop a packet, present and future.
#define MADSTACK_DROP_REASONS 32

/// A term of `MADSTACK_SUBNET_WORDS`.
#define MADSTACK_SUBNET_BASE_WORDS 48

/// A term of `MADSTACK_SUBNET_WORDS`.
#define MADSTACK_SUBNET_NODE_WORDS 36

/// A term of `MADSTACK_SUBNET_WORDS`.
#define MADSTACK_SUBNET_PORT_WORDS 20

/// A term of `MADSTACK_MANAGER_WORDS`.
#define MADSTACK_MANAGER_BASE_WORDS 576

/// A term of `MADSTACK_MANAGER_WORDS`.
#define MADSTACK_MANAGER_NODE_WORDS 56

/// A term of `MADSTACK_MANAGER_WORDS`.
#define MADSTACK_MANAGER_PORT_WORDS 28

/// A term of `MADSTACK_MANAGER_WORDS`.
#define MADSTACK_MANAGER_SWITCH_WORDS 48

/// A term of `MADSTACK_MANAGER_WORDS`.
#define MADSTACK_MANAGER_BLOCK_WORDS 10

/// A term of `MADSTACK_COUNTER_WORDS`.
#define MADSTACK_COUNTER_BASE_WORDS 32

/// A term of `MADSTACK_COUNTER_WORDS`.
#define MADSTACK_COUNTER_PORT_WORDS 60

/// The length of a node record.
#define MADSTACK_NODE_RECORD_BYTES 108

/// Where its NodeInfo starts.
#define MADSTACK_NODE_RECORD_INFO 4

/// Where its 64 bytes of description start.
#define MADSTACK_NODE_RECORD_DESCRIPTION 44

/// In a mask: the node record's LID.
#define MADSTACK_NODE_BY_LID 1

/// In a mask: its node GUID.
#define MADSTACK_NODE_BY_GUID 128

/// The length of a path record.
#define MADSTACK_PATH_RECORD_BYTES 64

/// Where its destination GID starts. The source's follows.
#define MADSTACK_PATH_RECORD_GIDS 8

/// In a mask: both GIDs of the path record.
#define MADSTACK_PATH_BY_GIDS 12

/// In a mask: both its LIDs.
#define MADSTACK_PATH_BY_LIDS 48

/// The length of a member record, which starts with the group's GID and then the port's.
#define MADSTACK_MEMBER_RECORD_BYTES 52

/// The mask for joining or leaving a group: both GIDs, and the join state.
#define MADSTACK_MEMBER_JOIN 65539

/// What a call returns, and why a request failed. Errors are negative.
enum madstack_status
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    /// There is no event. This is not an error.
    MADSTACK_NO_EVENT = 1,
    /// Success.
    MADSTACK_OK = 0,
    /// A pointer or a required callback is null.
    MADSTACK_E_NULL = -1,
    /// A pointer is misaligned.
    MADSTACK_E_ALIGN = -2,
    /// Memory or a message is too short, or a struct's `size` is wrong.
    MADSTACK_E_SIZE = -3,
    /// A value is out of range.
    MADSTACK_E_INVALID = -4,
    /// This build of the library lacks a field, a flag or an OS port that was asked for.
    MADSTACK_E_UNSUPPORTED = -5,
    /// The stack is closed, the agent or port is not registered, or the send has ended.
    MADSTACK_E_STALE = -6,
    /// The call came from a callback, or while another thread was in the stack.
    MADSTACK_E_REENTERED = -7,
    /// There is no room for another send, agent or entry in the inbox.
    MADSTACK_E_FULL = -8,
    /// The stack has unfinished sends or untaken events.
    MADSTACK_E_NOT_IDLE = -9,
    /// The description of the counter is impossible.
    MADSTACK_E_CLOCK = -10,
    /// The system refused a resource.
    MADSTACK_E_SYSTEM = -11,
    /// The OS port failed the conformance kit.
    MADSTACK_E_KIT = -12,
    /// The class is reserved, or needs an OUI.
    MADSTACK_E_CLASS = -13,
    /// Another agent receives one of the methods, or another driver has the port.
    MADSTACK_E_CLAIMED = -14,
    /// An unfinished send has the same TID and class.
    MADSTACK_E_DUPLICATE_TID = -15,
    /// The agent or the class does not use RMPP.
    MADSTACK_E_NO_RMPP = -16,
    /// No RMPP buffer can hold the message.
    MADSTACK_E_NO_BUFFER = -17,
    /// The driver failed to send it.
    MADSTACK_E_DRIVER = -18,
    /// The driver stayed busy, or never completed the send.
    MADSTACK_E_STALLED = -19,
    /// Its directed route cannot start at this port, or the port has no QP0.
    MADSTACK_E_ROUTE = -20,
    /// It was for the local port, whose hook failed or which had no taker for it.
    MADSTACK_E_UNDELIVERED = -21,
    /// This stack aborted its RMPP transfer.
    MADSTACK_E_ABORTED = -22,
    /// The peer aborted its RMPP transfer.
    MADSTACK_E_PEER_ABORTED = -23,
    /// No reply came to any attempt.
    MADSTACK_E_TIMED_OUT = -24,
    /// The reply has an error status, or makes no sense.
    MADSTACK_E_REFUSED = -25,
    /// Part of the subnet could not be read, or is not up.
    MADSTACK_E_INCOMPLETE = -26,
    /// No check of the kit failed, but it could not check the counter's rate.
    MADSTACK_E_UNPROVEN = -27,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum madstack_status madstack_status;
#else
typedef int32_t madstack_status;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

/// Options of an agent.
enum madstack_agent_flag
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    /// The stack runs RMPP for it. Other agents see RMPP packets one by one.
    MADSTACK_AGENT_RMPP = 1,
    /// A reply must name the very LID or GID that was asked. By default it must only not be known to
    /// come from elsewhere, and a redirection may come from anywhere.
    MADSTACK_AGENT_CHECK_RESPONDER = 2,
    /// Any reply with the right TID and class ends a request, as in Linux. By default it must also
    /// have the attribute, modifier, method and route that were asked for.
    MADSTACK_AGENT_ANY_REPLY = 4,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum madstack_agent_flag madstack_agent_flag;
#else
typedef uint32_t madstack_agent_flag;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

/// What became of one check of the kit.
enum madstack_check_verdict
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    /// It ran and found nothing wrong.
    MADSTACK_CHECK_PASSED = 0,
    /// It proved nothing.
    MADSTACK_CHECK_SKIPPED = 1,
    /// The port is broken.
    MADSTACK_CHECK_FAILED = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum madstack_check_verdict madstack_check_verdict;
#else
typedef uint32_t madstack_check_verdict;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

/// The state of the OS's counter. Any value but the first is a fault.
enum madstack_clock_health
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    /// It runs.
    MADSTACK_CLOCK_HEALTHY = 0,
    /// It stood still, or nearly, while time passed.
    MADSTACK_CLOCK_FROZEN = 1,
    /// A reading was lower than the one before.
    MADSTACK_CLOCK_BACKWARD = 2,
    /// It rose by much more than the time that passed.
    MADSTACK_CLOCK_JUMP = 3,
    /// The port's timer stood still, so the counter is no longer checked against it. This comes
    /// only as an event.
    MADSTACK_CLOCK_TIMER_STOPPED = 4,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum madstack_clock_health madstack_clock_health;
#else
typedef uint32_t madstack_clock_health;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

/// What happened. The first five end a send. Ignore a kind that you do not know.
enum madstack_event_kind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    /// A reply came. Its own MAD status may still be an error.
    MADSTACK_EVENT_ANSWERED = 1,
    /// It expected no reply, and has left. If it went by RMPP, the peer has all of it.
    MADSTACK_EVENT_SENT = 2,
    /// No reply came to any attempt.
    MADSTACK_EVENT_TIMED_OUT = 3,
    /// It was cancelled, or its agent was unregistered.
    MADSTACK_EVENT_CANCELLED = 4,
    /// It could not go on, and `error` says why.
    MADSTACK_EVENT_FAILED = 5,
    /// A MAD arrived that an agent claims.
    MADSTACK_EVENT_RECEIVED = 6,
    /// The counter broke, and `detail` is a `madstack_clock_health`. Requests still end. Log it.
    MADSTACK_EVENT_CLOCK_FAULT = 7,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum madstack_event_kind madstack_event_kind;
#else
typedef uint32_t madstack_event_kind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

/// What a send is waiting for.
enum madstack_phase
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    /// A poll, or a place in the window.
    MADSTACK_PHASE_QUEUED = 0,
    /// The driver.
    MADSTACK_PHASE_SENDING = 1,
    /// The peer.
    MADSTACK_PHASE_WAITING = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum madstack_phase madstack_phase;
#else
typedef uint32_t madstack_phase;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

/// Who follows directed routes.
enum madstack_routing
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    /// The stack, as a port of an adapter or router.
    MADSTACK_ROUTING_ENDPOINT = 0,
    /// The stack, as a switch.
    MADSTACK_ROUTING_SWITCH = 1,
    /// Something beneath the link, which answers local SMPs too.
    MADSTACK_ROUTING_LINK = 2,
    /// Nobody: the port has no QP0, as on RoCE.
    MADSTACK_ROUTING_NONE = 3,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum madstack_routing madstack_routing;
#else
typedef uint32_t madstack_routing;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

/// What to ask of the SA.
enum madstack_sa_method
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    /// Every record that matches. More than 200 bytes of them need an RMPP buffer that holds them all,
    /// and otherwise give `MADSTACK_E_ABORTED`.
    MADSTACK_SA_TABLE = 0,
    /// The one record that matches, if any does.
    MADSTACK_SA_GET = 1,
    /// Joins a group.
    MADSTACK_SA_SET = 2,
    /// Leaves one.
    MADSTACK_SA_DELETE = 3,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum madstack_sa_method madstack_sa_method;
#else
typedef uint32_t madstack_sa_method;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

/// Options of a send.
enum madstack_send_flag
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    /// Sends `data` by RMPP, after the MAD's headers and in place of its own data.
    MADSTACK_SEND_RMPP = 1,
    /// Waits for no reply, as for a trap that is not to be repeated. `timeout_ms` must be zero.
    MADSTACK_SEND_NO_REPLY = 2,
    /// Keeps the lower half of a request's TID, as libibumad does. By default the stack chooses
    /// the whole. A response always keeps its own.
    MADSTACK_SEND_KEEP_LOW_TID = 4,
    /// Keeps the whole TID, as a CM message that echoes its peer's must.
    MADSTACK_SEND_KEEP_TID = 8,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum madstack_send_flag madstack_send_flag;
#else
typedef uint32_t madstack_send_flag;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

/// What a driver did with a packet. A negative number, such as `-EIO`, fails its send with
/// `MADSTACK_E_DRIVER`. Never return a positive `errno`: other positive values are reserved.
enum madstack_transmit_result
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    /// It has left, or is lost.
    MADSTACK_TRANSMIT_DONE = 0,
    /// The driver has a copy, and will report its completion. The timeout runs from then.
    MADSTACK_TRANSMIT_PENDING = 1,
    /// There is no room now. The stack keeps the packet and tries again.
    MADSTACK_TRANSMIT_BUSY = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum madstack_transmit_result madstack_transmit_result;
#else
typedef int32_t madstack_transmit_result;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

/// What the hook made of a MAD. The values are those that Linux's `process_mad` returns.
enum madstack_verdict
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    /// It could not be processed. A local request fails. One from the wire is offered to the
    /// agents, but gets no automatic answer. Unknown values mean this too.
    MADSTACK_VERDICT_FAILED = 0,
    /// It goes on to the agents. If none claims a Get or Set, the stack answers "unsupported".
    MADSTACK_VERDICT_NOT_MINE = 1,
    /// The hook turned it into its response, which the stack sends back.
    MADSTACK_VERDICT_REPLY = 3,
    /// The hook took it, and there is no response.
    MADSTACK_VERDICT_CONSUMED = 5,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum madstack_verdict madstack_verdict;
#else
typedef int32_t madstack_verdict;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

/// Why a wait ended.
enum madstack_wakeup
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    /// For any other reason, such as a signal. If in doubt, say this.
    MADSTACK_WAKEUP_SPURIOUS = 0,
    /// The event was raised, and is now clear again.
    MADSTACK_WAKEUP_EVENT = 1,
    /// It lasted the ticks asked for, less one step at most. If the counter fails and there is no
    /// timer, time is kept by adding up these waits.
    MADSTACK_WAKEUP_ELAPSED = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum madstack_wakeup madstack_wakeup;
#else
typedef int32_t madstack_wakeup;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

/// The MAD layer of one port. It lives in the memory that `madstack_open` was given.
typedef struct madstack madstack;

/// What a sweep or a manager knows of a subnet. It lives in the memory that its call was given, and
/// lasts until that is used again or its stack is closed. Its calls count as that stack's.
typedef struct madstack_subnet madstack_subnet;

/// An OS port: a counter, a timer to check it by, a bounded wait and a latched event. It reports
/// facts and does no time arithmetic. Each stack needs an event of its own.
typedef struct madstack_os {
    /// `sizeof(madstack_os)`.
    uint32_t size;
    /// The width at which the counter wraps: 16 to 64.
    uint32_t counter_bits;
    /// The counter's frequency is `rate_ticks / rate_seconds`. The first must be below 2^62, and
    /// the second below 2^32.
    uint64_t rate_ticks;
    /// Default 1.
    uint64_t rate_seconds;
    /// How many ticks stale a reading can be: a million, for a count of nanoseconds that is updated
    /// each millisecond. Default 1.
    uint64_t step;
    /// Given to each callback.
    void *context;
    /// Reads the counter, which counts up and is never set.
    uint64_t (*ticks)(void *context);
    /// Blocks until the event is raised or `limit` ticks have passed, and returns a
    /// `madstack_wakeup`. A limit of 0 must not block. It may be `MADSTACK_WAIT_FOREVER`. An event
    /// raised since the last wait that reported one ends this wait at once.
    int32_t (*wait)(void *context, uint64_t limit);
    /// Raises the event, without blocking. It is called in every context that delivers or wakes.
    void (*wake)(void *context);
    /// Reads the OS's own timer, such as its tick count, or any hardware timer other than the
    /// counter. It counts up, runs during waits, and no wait or event resets it. If this is null, a
    /// busy stack cannot tell that the counter has frozen, and no stack can tell that it has jumped.
    uint64_t (*timer_ticks)(void *context);
    /// The width at which the timer wraps: 16 to 64.
    uint32_t timer_bits;
    /// Its frequency is `timer_rate_ticks / timer_rate_seconds`. Default 1.
    uint32_t timer_rate_seconds;
    /// Below 2^62.
    uint64_t timer_rate_ticks;
    /// How many of its own ticks stale a reading of it can be. Default 1.
    uint64_t timer_step;
} madstack_os;

/// What only the porter can give the kit. Every callback is optional, and a check that needs a
/// missing one is skipped.
typedef struct madstack_rig {
    /// `sizeof(madstack_rig)`.
    uint32_t size;
    /// How stale a reading of `reference_ns` can be.
    uint32_t reference_step_ns;
    /// Given to each callback.
    void *context;
    /// Gets each line of the report, with no newline.
    void (*print)(void *context, const char *line);
    /// Gets the name of each check as it starts. Log it, to see where a hang is.
    void (*starting)(void *context, const char *check);
    /// Reads a second clock, which does not wrap and owes nothing to the OS's own.
    uint64_t (*reference_ns)(void *context);
    /// Has another thread or an interrupt call the OS's `wake`, once, no sooner than `delay_ns`
    /// from now. It returns 0 if it cannot. The kit has one such request outstanding at most.
    int32_t (*wake_later)(void *context, uint64_t delay_ns);
    /// Non-zero once that `wake` has returned. It is required with `wake_later`.
    int32_t (*has_woken)(void *context);
    /// The processor time that the calling thread has used.
    uint64_t (*processor_ns)(void *context);
    /// Gets the name of each check and its `madstack_check_verdict`, once all have run.
    void (*verdict)(void *context, const char *check, uint32_t verdict);
    /// Optional: three places, for how many checks got each `madstack_check_verdict`.
    uint32_t *counts;
} madstack_rig;

/// A packet's destination when it is sent, and its source when it is received. Numbers are in the
/// host's byte order. Its size is fixed.
typedef struct madstack_address {
    /// The peer's 24-bit queue pair: 0 for SMPs, and usually 1 for the rest.
    uint32_t qpn;
    /// The peer's LID. Directed routes use 0xffff.
    uint16_t lid;
    /// The packet's place in our port's P_Key table.
    uint16_t pkey_index;
    /// 0 to 15.
    uint8_t service_level;
    /// The low bits of our own LID, where the port has several.
    uint8_t path_bits;
    /// On a switch, the port by which the packet came in, or by which a directed route leaves.
    /// Port 0 means that it leaves by the forwarding table.
    uint8_t port;
    /// Non-zero if the packet has a global route header, which the fields below describe.
    uint8_t has_grh;
    /// The 20-bit flow label.
    uint32_t flow_label;
    /// The peer's GID.
    uint8_t gid[16];
    /// Which of our port's GIDs is this end.
    uint8_t gid_index;
    /// How many routers the packet may cross.
    uint8_t hop_limit;
    /// The traffic class.
    uint8_t traffic_class;
    /// Must be zero.
    uint8_t reserved[13];
} madstack_address;

/// A MAD and its peer. Its size is fixed.
typedef struct madstack_packet {
    /// Where it goes, or where it came from.
    struct madstack_address peer;
    /// The datagram, as it is on the wire.
    uint8_t mad[MADSTACK_MAD_BYTES];
} madstack_packet;

/// A UART, or any other stream of bytes. Neither callback may block.
typedef struct madstack_uart {
    /// `sizeof(madstack_uart)`.
    uint32_t size;
    /// How often to call `read`. Default: never, so call the OS's `wake` when bytes arrive.
    uint32_t poll_ms;
    /// Given to each callback.
    void *context;
    /// Copies up to `room` bytes that have arrived, and returns how many. A negative number is an error.
    int32_t (*read)(void *context, uint8_t *bytes, size_t room);
    /// Takes up to `count` bytes to send, and returns how many. The rest are offered again within 1 ms.
    int32_t (*write)(void *context, const uint8_t *bytes, size_t count);
} madstack_uart;

/// One port of a driver. A callback must not wait for the network, or keep its packet pointer.
typedef struct madstack_link {
    /// `sizeof(madstack_link)`.
    uint32_t size;
    /// A `madstack_routing`.
    uint32_t routing;
    /// The number of an endpoint's port, or how many ports a switch has: 1 to 254. Default 1.
    uint32_t port;
    /// Given to each callback.
    void *context;
    /// Sends a packet, and returns a `madstack_transmit_result`. `madstack_complete` takes `token`.
    int32_t (*transmit)(void *context, const struct madstack_packet *packet, uint64_t token);
    /// The hook, which is optional. It has the first look at every MAD for this port, local SMPs
    /// included, and returns a `madstack_verdict`. Its changes to `packet->mad` count only with
    /// `MADSTACK_VERDICT_REPLY`.
    int32_t (*process_mad)(void *context, struct madstack_packet *packet);
    /// Null for a driver of your own. Calls such as `madstack_serial_open` put a link of the library's
    /// here, which then sends in place of `transmit`, receives by itself, and comes after the hook.
    void *built_in;
} madstack_link;

/// What an SMA says of its node.
typedef struct madstack_node {
    /// `sizeof(madstack_node)`.
    uint32_t size;
    /// The maker's 24-bit number.
    uint32_t vendor_id;
    /// The GUID of the node and of its port. It is not zero.
    uint64_t guid;
    /// Its name, in UTF-8, of which 64 bytes are kept. It may be null.
    const char *description;
    /// The maker's 16-bit number for the device.
    uint32_t device_id;
} madstack_node;

/// A stack's capacities and settings. No count may exceed 65535.
typedef struct madstack_config {
    /// `sizeof(madstack_config)`.
    uint32_t size;
    /// A send holds a slot until its event is taken, and so does an unsolicited MAD. At least 1.
    uint32_t slot_count;
    /// How many of the slots are set aside for unsolicited MADs. Default: a quarter.
    uint32_t receive_queue;
    /// How many agents there can be. The blocking calls use one between them, and a manager three.
    uint32_t agent_count;
    /// How many packets and completions can wait for a poll. At least 1.
    uint32_t inbox;
    /// How many SMPs may await replies at once. Others queue, and their timeouts do not run. Other
    /// classes are never limited. Default: no limit.
    uint32_t window;
    /// Buffers for messages longer than one MAD, at most 64. Each transfer in progress uses one,
    /// and so does the last message taken.
    uint32_t rmpp_buffers;
    /// The size of each, which must hold a whole message with its headers.
    uint32_t rmpp_buffer_bytes;
    /// Repairs a lost RMPP segment after this much silence, instead of after a timeout. On a slower
    /// link the interval grows to fit. Default 2.
    uint32_t rmpp_fast_repair_ms;
    /// How long the driver may stay busy, or sit on a packet, before sends fail with
    /// `MADSTACK_E_STALLED`. Default 2000.
    uint32_t link_patience_ms;
    /// TIDs start from the counter's reading. If that is the same at every boot, give a random number
    /// or a count of boots here, so that a late reply to the last boot's request matches nothing.
    uint32_t tid_seed;
} madstack_config;

/// What an agent receives. Replies need no claim, so a client sets only `size`.
typedef struct madstack_agent_config {
    /// `sizeof(madstack_agent_config)`.
    uint32_t size;
    /// Any `madstack_agent_flag`s.
    uint32_t flags;
    /// The requests that it claims: method `m` is bit `m % 64` of `methods[m / 64]`.
    uint64_t methods[2];
    /// The vendor, for classes 0x30 to 0x4f.
    uint32_t oui;
    /// The class of those requests.
    uint8_t mgmt_class;
    /// Their class version.
    uint8_t class_version;
} madstack_agent_config;

/// Names an agent to the stack that registered it. It is never zero.
typedef uint64_t madstack_agent_id;

/// A request or a response to send. Everything is copied.
typedef struct madstack_request {
    /// `sizeof(madstack_request)`.
    uint32_t size;
    /// Any `madstack_send_flag`s.
    uint32_t flags;
    /// The caller's own value, given back in the event.
    uint64_t context;
    /// What to send, and where.
    const struct madstack_packet *packet;
    /// With `MADSTACK_SEND_RMPP`: the message's data.
    const void *data;
    /// Its length, which may be zero.
    size_t data_bytes;
    /// How long to wait for a reply after each transmission. Default: 200 for a request, while a
    /// response or a Send waits for none.
    uint32_t timeout_ms;
    /// How many times to send it again. For RMPP they apply afresh each time the transfer stalls.
    uint16_t retries;
    /// The timeout doubles on each of this many first retries.
    uint8_t backoff;
} madstack_request;

/// Names a send to the stack that accepted it. It is never zero.
typedef uint64_t madstack_request_id;

/// Something that happened. Fields that do not apply are zero.
typedef struct madstack_event {
    /// `sizeof(madstack_event)`, which the caller sets.
    uint32_t size;
    /// A `madstack_event_kind`.
    uint32_t kind;
    /// Whom it is for.
    madstack_agent_id agent;
    /// The send that ended.
    madstack_request_id id;
    /// That send's `context`.
    uint64_t context;
    /// How many times it was transmitted.
    uint32_t attempts;
    /// The `madstack_status` of a send that failed.
    int32_t error;
    /// The driver's own error with `MADSTACK_E_DRIVER`, the drop reason with
    /// `MADSTACK_E_UNDELIVERED`, and the RMPP status with an abort.
    int32_t detail;
    /// The length of the message with one set of headers: 256, unless it came by RMPP.
    /// `madstack_read` gives what lies beyond `packet`.
    uint32_t message_bytes;
    /// What arrived. If nothing did, what was sent, with its TID.
    struct madstack_packet packet;
} madstack_event;

/// Totals since a stack was opened. `requests` is the sum of the five outcomes and the sends that
/// are outstanding.
typedef struct madstack_counters {
    /// `sizeof(madstack_counters)`, which the caller sets.
    uint32_t size;
    /// A `madstack_clock_health`: the state of the counter now.
    uint32_t clock;
    /// How many times the counter has broken.
    uint64_t clock_faults;
    /// Sends accepted.
    uint64_t requests;
    /// Sends that were answered.
    uint64_t answered;
    /// Sends that left and expected no reply.
    uint64_t sent;
    /// Sends that timed out, after all their retries.
    uint64_t timeouts;
    /// Sends that were cancelled.
    uint64_t cancelled;
    /// Sends that failed.
    uint64_t failed;
    /// Times that a send was repeated.
    uint64_t retries;
    /// Packets that the driver took.
    uint64_t packets_sent;
    /// Packets taken from the inbox.
    uint64_t packets_received;
    /// Gets and Sets that nobody serves, and that the stack answered as unsupported.
    uint64_t unsupported;
    /// Packets and completions that found the inbox full.
    uint64_t inbox_overflows;
    /// Dropped packets, by the reasons that `madstack_drop_name` names.
    uint64_t dropped[MADSTACK_DROP_REASONS];
} madstack_counters;

/// A send that has not ended.
typedef struct madstack_outstanding {
    /// The size of this struct in the library's release.
    uint32_t size;
    /// A `madstack_phase`.
    uint32_t phase;
    /// Who sent it.
    madstack_agent_id agent;
    /// What `madstack_send` gave.
    madstack_request_id id;
    /// Its `context`.
    uint64_t context;
    /// The time since a poll first saw it.
    uint64_t age_ns;
    /// How many times it has been transmitted.
    uint32_t attempts;
    /// How many more times it may be.
    uint32_t retries_left;
    /// What is sent, and where.
    struct madstack_packet packet;
} madstack_outstanding;

/// How large a subnet may be, and how to ask it.
typedef struct madstack_subnet_config {
    /// `sizeof(madstack_subnet_config)`.
    uint32_t size;
    /// The most nodes. At least 1.
    uint32_t node_count;
    /// The most ports, cabled or not. A switch has one more than its sockets.
    uint32_t port_count;
    /// For a manager: how many of the nodes may be switches.
    uint32_t switch_count;
    /// How long to wait for each reply. Default 200.
    uint32_t timeout_ms;
    /// How many times to send each request, at most 65535. Default 10.
    uint32_t attempts;
    /// The management key to show, which a manager also gives to each port. Default: none.
    uint64_t m_key;
    /// For a manager: 0 to 15. Of several, the one with the highest becomes the master.
    uint32_t priority;
} madstack_subnet_config;

/// Names a port. Its size is fixed.
typedef struct madstack_end {
    /// The GUID of its node. It is zero if there is no such port, or it is unknown.
    uint64_t guid;
    /// Its LID, or its switch's.
    uint16_t lid;
    /// Its number.
    uint8_t port;
    /// The node's name. It is safe to print: controls have become `?`.
    char description[69];
} madstack_end;

/// One port of a subnet.
typedef struct madstack_port {
    /// The size of this struct in the library's release.
    uint32_t size;
    /// How many bytes of `route` count.
    uint32_t hops;
    /// Which it is.
    struct madstack_end end;
    /// The other end of its cable.
    struct madstack_end peer;
    /// The way to it, for `madstack_make_directed`.
    uint8_t route[64];
    /// Its node's NodeInfo, for the accessors of `madstack_fields.h`.
    uint8_t node_info[64];
    /// Its PortInfo, or zeros if that was not read.
    uint8_t port_info[64];
} madstack_port;

/// The result of a manager's last sweep.
typedef struct madstack_report {
    /// `sizeof(madstack_report)`, which the caller sets.
    uint32_t size;
    /// How many sweeps have ended.
    uint32_t sweeps;
    /// The port GUID of the master, if that is another manager.
    uint64_t other_master;
    /// The nodes that answered.
    uint32_t nodes;
    /// The switches among them.
    uint32_t switches;
    /// The ports that have a link.
    uint32_t linked_ports;
    /// Those of them that are Active.
    uint32_t active_ports;
    /// How many things could not be read or written.
    uint32_t failures;
    /// The Sets that the sweep sent.
    uint32_t writes;
} madstack_report;

/// One counter of one port.
typedef struct madstack_port_counter {
    /// The size of this struct in the library's release.
    uint32_t size;
    /// Non-zero if the port's counter is at its maximum, so that the truth may be more.
    uint32_t is_full;
    /// The total.
    uint64_t value;
    /// Whose it is.
    struct madstack_end end;
    /// What `perfquery` calls it, such as `SymbolErrorCounter`.
    char name[32];
} madstack_port_counter;

/// Something that is wrong with a subnet. Each cause gives one.
typedef struct madstack_finding {
    /// The size of this struct in the library's release.
    uint32_t size;
    /// As `madstack health` names it, such as `errors` or `degraded_link`.
    char kind[28];
    /// The ends of the cable, or the two ports that clash.
    struct madstack_end ends[2];
    /// For `errors`, the first counter that is past its limit.
    char counter[32];
    /// Its total.
    uint64_t value;
} madstack_finding;

/// A query of the SA. With only `size`, it asks for all records.
typedef struct madstack_sa_query {
    /// `sizeof(madstack_sa_query)`.
    uint32_t size;
    /// A `madstack_sa_method`.
    uint32_t method;
    /// The component mask: which fields of `record` count.
    uint64_t mask;
    /// A whole record, as on the wire. It may be null if the mask is zero.
    const uint8_t *record;
    /// How long to wait for each reply. Default 200.
    uint32_t timeout_ms;
    /// How many times to ask, at most 65535. Default 10.
    uint32_t attempts;
} madstack_sa_query;

/// Gets a record, as on the wire, for the accessors of `madstack_fields.h`.
typedef void (*madstack_record_visitor)(void *context, const uint8_t *record);

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/// Describes a `madstack_status`. The text is static, and never null.
///
/// Context: any.
const char *madstack_strerror(int32_t status);

/// Opens the OS port that the library was built with (Linux, QNX, POSIX or FreeRTOS) in `memory`,
/// which needs `MADSTACK_OS_WORDS`, and fills in `os`, whose `size` must be set. It serves one stack. A
/// build with none gives `MADSTACK_E_UNSUPPORTED`.
///
/// Context: thread.
madstack_status madstack_os_open(void *memory,
                                 size_t bytes,
                                 struct madstack_os *os);

/// Releases what `madstack_os_open` took for `memory`. Close the stack that uses it first.
///
/// Context: thread.
madstack_status madstack_os_close(void *memory);

/// Runs the conformance kit on an OS port, and prints a line for each check. `MADSTACK_E_KIT` means
/// that one failed, and its line says what to fix. `MADSTACK_E_UNPROVEN` means that none did, but that
/// the counter's rate could not be checked. It takes a second or two, and no stack may use `os` meanwhile.
///
/// Context: thread.
madstack_status madstack_check_os(const struct madstack_os *os,
                                  const struct madstack_rig *rig);

/// Fills `packet` with a directed-route SMP that leaves by each of the `hops` ports in `path`, at
/// most 63. With no hops it is for the local port. Its data, from byte 64, is zero.
///
/// Context: any.
madstack_status madstack_make_directed(struct madstack_packet *packet,
                                       uint8_t method,
                                       uint16_t attribute,
                                       uint32_t modifier,
                                       const uint8_t *path,
                                       size_t hops);

/// Turns a received request into its response, with this MAD status. It sets the method, the
/// direction of a directed route and the address, and keeps the TID and the data.
///
/// Context: any.
madstack_status madstack_make_response(struct madstack_packet *packet, uint16_t status);

/// Makes `link` carry packets over a UART, in frames with a checksum. `memory` needs
/// `MADSTACK_SERIAL_WORDS`; leave it alone while the link is in use. Call it before `madstack_sma_open`:
/// a link that already has another `built_in` gets `MADSTACK_E_INVALID`.
///
/// Context: thread.
madstack_status madstack_serial_open(void *memory,
                                     size_t bytes,
                                     const struct madstack_uart *uart,
                                     struct madstack_link *link);

/// Adds a subnet management agent to `link`, for hardware that has none. A manager can then find the
/// node, as an adapter with one port, and bring it up. The link must be port 1 of an endpoint.
/// `memory` needs `MADSTACK_SMA_WORDS`; leave it alone while the link is in use.
///
/// Context: thread.
madstack_status madstack_sma_open(void *memory,
                                  size_t bytes,
                                  const struct madstack_node *node,
                                  struct madstack_link *link);

/// Makes a stack in `memory`, which needs `MADSTACK_WORDS` and must not hold an open one. The three
/// structs are copied. Leave the memory alone until the stack is closed.
///
/// Context: thread.
madstack_status madstack_open(void *memory,
                              size_t bytes,
                              const struct madstack_config *config,
                              const struct madstack_os *os,
                              const struct madstack_link *link,
                              struct madstack **stack);

/// Closes a stack, once every send has ended and every event has been taken. Stop its manager
/// and the driver's deliveries first. The handle is refused from then on, for as long as its memory is left alone.
///
/// Context: owner.
madstack_status madstack_close(struct madstack *stack);

/// Adds an agent.
///
/// Context: owner.
madstack_status madstack_register(struct madstack *stack,
                                  const struct madstack_agent_config *config,
                                  madstack_agent_id *agent);

/// Removes an agent. Its sends end as cancelled, and their events still come.
///
/// Context: owner.
madstack_status madstack_unregister(struct madstack *stack, madstack_agent_id agent);

/// Accepts a send, which then ends in exactly one event. A refused one has none. Nothing is
/// transmitted until the next `madstack_run` or `madstack_poll`. `id` may be null.
///
/// Context: owner.
madstack_status madstack_send(struct madstack *stack,
                              madstack_agent_id agent,
                              const struct madstack_request *request,
                              madstack_request_id *id);

/// Ends a send with `MADSTACK_EVENT_CANCELLED`. Its packet may have left already.
///
/// Context: owner.
madstack_status madstack_cancel(struct madstack *stack, madstack_request_id id);

/// Gives a request a new timeout, not zero, for its retries and for the present wait, which starts
/// again.
///
/// Context: owner.
madstack_status madstack_modify(struct madstack *stack,
                                madstack_request_id id,
                                uint32_t timeout_ms);

/// Runs the stack, sleeping in the OS's `wait`, until it has an event. It gives
/// `MADSTACK_NO_EVENT` if `timeout_ms` passes or `madstack_wake` is called first. With a timeout of
/// 0 it never sleeps, and then only a port with a timer survives a frozen counter.
///
/// Context: owner.
madstack_status madstack_run(struct madstack *stack,
                             uint32_t timeout_ms,
                             struct madstack_event *event);

/// One turn of a loop of your own: does a bounded amount of work, and never sleeps. `limit` gets
/// the ticks that you may sleep, as the OS's `wait` would. It is 0 while there are events, and
/// holds only if you make no other owner's call before you sleep. `wakeup` is the
/// `madstack_wakeup` of your last sleep, which keeps time if the counter fails and there is no timer.
///
/// Context: owner.
madstack_status madstack_poll(struct madstack *stack,
                              int32_t wakeup,
                              uint64_t *limit);

/// Takes the oldest event without running the stack, or gives `MADSTACK_NO_EVENT`.
///
/// Context: owner.
madstack_status madstack_next_event(struct madstack *stack, struct madstack_event *event);

/// Copies `bytes` bytes from `offset` in the message of the last event. The message is kept until
/// the next `madstack_next_event` or call that can sleep; or, if a manager runs, the next poll.
///
/// Context: owner.
madstack_status madstack_read(struct madstack *stack, size_t offset, void *buffer, size_t bytes);

/// Reads the counters.
///
/// Context: owner.
madstack_status madstack_get_counters(struct madstack *stack, struct madstack_counters *counters);

/// The static name of a reason to drop a packet, such as "unmatched". It is null after the last.
///
/// Context: any.
const char *madstack_drop_name(uint32_t reason);

/// Shows each send that has not ended to `visit`, in no particular order.
///
/// Context: owner.
madstack_status madstack_list_outstanding(struct madstack *stack,
                                          void (*visit)(void *context,
                                                        const struct madstack_outstanding *send),
                                          void *context);

/// The program defines this on bare metal and on an RTOS but QNX. It holds off every interrupt, task
/// and processor that may call the library, and returns what `madstack_critical_leave` needs
/// to restore. A section copies one packet at most, and calls nothing back.
///
/// Context: any.
extern size_t madstack_critical_enter(void);

/// The program defines this too. It undoes `madstack_critical_enter`.
///
/// Context: any.
extern void madstack_critical_leave(size_t state);

/// Queues a copy of a packet that has arrived, and raises the OS's event. If the inbox is full
/// the packet is counted and dropped, with `MADSTACK_E_FULL`.
///
/// Context: any.
madstack_status madstack_deliver(struct madstack *stack, const struct madstack_packet *packet);

/// Reports the end of a transmission that was `MADSTACK_TRANSMIT_PENDING`. `error` is 0, or the
/// driver's own number. A report takes a place in the inbox, as a packet does. If none gets
/// through, the send ends with `MADSTACK_E_STALLED`.
///
/// Context: any.
madstack_status madstack_complete(struct madstack *stack, uint64_t token, int32_t error);

/// Raises the OS's event, and makes `madstack_run` return as soon as it has no event to give.
/// This is how another thread tells the owner that it has work.
///
/// Context: any.
madstack_status madstack_wake(struct madstack *stack);

/// Sends a request, and runs the stack until it ends. Other events wait for `madstack_run`.
///
/// It gives `MADSTACK_OK` only for a reply with status 0, or a send that expected none. If the send
/// was accepted, `event` has its end whatever the result, and `madstack_read` gives a long reply.
///
/// Context: owner.
madstack_status madstack_call(struct madstack *stack,
                              const struct madstack_request *request,
                              struct madstack_event *event);

/// Sweeps the subnet by directed route, and changes nothing in it. `memory` needs
/// `MADSTACK_SUBNET_WORDS`. Other events wait for `madstack_run`.
///
/// `subnet` also gets what was found if the result is `MADSTACK_E_INCOMPLETE`, or is `MADSTACK_E_SIZE`
/// because the subnet is larger than `config` says. `madstack_health` then gives the nodes that did not
/// fit as `unreachable`. If all the stack's slots are taken, the result is `MADSTACK_E_FULL`.
///
/// Context: owner.
madstack_status madstack_discover(struct madstack *stack,
                                  void *memory,
                                  size_t bytes,
                                  const struct madstack_subnet_config *config,
                                  struct madstack_subnet **subnet);

/// Shows each port to `visit`, node by node. If a manager is sweeping, this and the calls below run
/// the stack until it has finished.
///
/// Context: owner.
madstack_status madstack_list_ports(struct madstack_subnet *subnet,
                                    void (*visit)(void *context, const struct madstack_port *port),
                                    void *context);

/// Starts a subnet manager and administrator, which works whenever the stack runs. A stack can have
/// one. `memory` needs `MADSTACK_MANAGER_WORDS`; leave it alone until the manager is stopped.
///
/// It has a LID for each of `port_count`, 16 multicast groups and one more for each node, and eight
/// memberships for each node. On a link with a built-in SMA it sets IsSM; otherwise the driver must.
///
/// Context: owner.
madstack_status madstack_manage(struct madstack *stack,
                                void *memory,
                                size_t bytes,
                                const struct madstack_subnet_config *config,
                                struct madstack_subnet **subnet);

/// Runs the stack until the manager has done what it can, and fills in `report`. It gives `MADSTACK_OK`
/// if there is a link and every linked port is Active, and otherwise `MADSTACK_E_INCOMPLETE`; or `MADSTACK_E_SIZE` if the
/// subnet is too large, and so nothing was written. The manager goes on in each case.
///
/// Context: owner.
madstack_status madstack_manage_wait(struct madstack_subnet *subnet,
                                     struct madstack_report *report);

/// Stops a manager. The fabric stays as it is.
///
/// Context: owner.
madstack_status madstack_manage_stop(struct madstack_subnet *subnet);

/// Reads the counters of every port that has a LID, and resets none. `memory` needs
/// `MADSTACK_COUNTER_WORDS`, and is the subnet's from now on. Give the same again, and 64-bit totals go
/// on across other programs' resets, until the subnet is discovered anew. `madstack_health` names the
/// ports that could not be read.
///
/// Context: owner.
madstack_status madstack_read_counters(struct madstack_subnet *subnet,
                                       void *memory,
                                       size_t bytes);

/// Has the totals start again from the last reading, so that old errors are no longer findings. Call it
/// after a repair.
///
/// Context: owner.
madstack_status madstack_zero_counters(struct madstack_subnet *subnet);

/// Shows each counter of the last `madstack_read_counters` to `visit`.
///
/// Context: owner.
madstack_status madstack_list_counters(struct madstack_subnet *subnet,
                                       void (*visit)(void *context,
                                                     const struct madstack_port_counter *counter),
                                       void *context);

/// Shows each finding to `visit`. It judges the last sweep and the last reading of the counters, if
/// there has been one.
///
/// Context: owner.
madstack_status madstack_health(struct madstack_subnet *subnet,
                                void (*visit)(void *context, const struct madstack_finding *finding),
                                void *context);

/// Asks the SA for node records, and shows each to `visit`, which may be null. Other events wait for
/// `madstack_run`. A port that no manager has found yet gives `MADSTACK_E_INCOMPLETE`.
///
/// Context: owner.
madstack_status madstack_sa_nodes(struct madstack *stack,
                                  const struct madstack_sa_query *query,
                                  madstack_record_visitor visit,
                                  void *context);

/// The same for path records.
///
/// Context: owner.
madstack_status madstack_sa_paths(struct madstack *stack,
                                  const struct madstack_sa_query *query,
                                  madstack_record_visitor visit,
                                  void *context);

/// The same for the members of multicast groups.
///
/// Context: owner.
madstack_status madstack_sa_members(struct madstack *stack,
                                    const struct madstack_sa_query *query,
                                    madstack_record_visitor visit,
                                    void *context);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* MADSTACK_H */
