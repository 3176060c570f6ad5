/* A stack in virtual time, on a driver that records what it is given. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "madstack.h"

#define EQUAL(actual, expected) equal((long long)(actual), (long long)(expected), #actual, __LINE__)
#define CHECK(condition) EQUAL(!!(condition), 1)
#define OK(call) EQUAL(call, MADSTACK_OK)
#define RUN(test) (puts(#test), fflush(stdout), test())
#define SKEWED(pointer) ((void *)((uintptr_t)(pointer) + 1))

enum { SLOTS = 8, AGENTS = 2, INBOX = 64, BUFFERS = 2, BUFFER_BYTES = 4096 };
enum { CLASS = 1, METHOD = 3, STATUS = 4, TID = 8, DATA = 64 };
enum { GET = 1, SET = 2, TRAP = 5, GET_RESPONSE = 0x81, SA = 3, PERFORMANCE = 4, NODE_INFO = 0x11 };

struct fixture {
    madstack_config config;
    madstack_os os;
    madstack_link link;
    madstack *stack;
    madstack_agent_id agent;
    uint64_t now_ms, leap_ms, token;
    int frozen, raised, transmissions;
    int32_t transmit_result, verdict;
    madstack_packet sent;
    /* Runs inside every callback. */
    void (*inside)(struct fixture *);
    struct fixture *peer;
    /* It is last and has its own allocation, so that valgrind sees an overrun. */
    uint64_t *memory;
    size_t bytes;
};

static inline void equal(long long actual, long long expected, const char *what, int line)
{
    if (actual != expected) {
        fprintf(stderr, "line %d: %s is %lld, not %lld\n", line, what, actual, expected);
        exit(1);
    }
}

static inline struct fixture *called(void *context)
{
    struct fixture *f = context;
    if (f->inside)
        f->inside(f);
    return f;
}

static inline uint64_t virtual_ticks(void *context)
{
    struct fixture *f = called(context);
    return f->frozen ? 7 : f->now_ms + f->leap_ms - 20;
}

static inline uint64_t virtual_timer(void *context) { return called(context)->now_ms; }

static inline int32_t virtual_wait(void *context, uint64_t limit)
{
    struct fixture *f = called(context);
    if (f->raised)
        return f->raised = 0, MADSTACK_WAKEUP_EVENT;
    f->now_ms += limit;
    CHECK(f->now_ms < 1000000);
    return MADSTACK_WAKEUP_ELAPSED;
}

static inline void virtual_wake(void *context) { ((struct fixture *)context)->raised = 1; }

static inline int32_t record(void *context, const madstack_packet *packet, uint64_t token)
{
    struct fixture *f = called(context);
    f->sent = *packet, f->token = token, f->transmissions++;
    if (f->peer)
        OK(madstack_deliver(f->peer->stack, packet));
    return f->transmit_result;
}

/* It scribbles whatever its verdict. */
static inline int32_t hook(void *context, madstack_packet *packet)
{
    OK(madstack_make_response(packet, 0));
    packet->mad[DATA] = 0xab;
    return called(context)->verdict;
}

/* Everything but madstack_open. The counter has 16 bits, and wraps after 20 ms. */
static inline void prepare(struct fixture *f)
{
    *f = (struct fixture){
        .config = {sizeof f->config, .slot_count = SLOTS, .agent_count = AGENTS, .inbox = INBOX,
                   .rmpp_buffers = BUFFERS, .rmpp_buffer_bytes = BUFFER_BYTES},
        .os = {sizeof f->os, .counter_bits = 16, .rate_ticks = 1000, .context = f,
               .ticks = virtual_ticks, .wait = virtual_wait, .wake = virtual_wake},
        .link = {sizeof f->link, .context = f, .transmit = record, .process_mad = hook},
        .verdict = MADSTACK_VERDICT_NOT_MINE,
        .bytes = 8 * MADSTACK_WORDS(SLOTS, AGENTS, INBOX, BUFFERS * BUFFER_BYTES)};
    f->memory = malloc(f->bytes);
}

static inline madstack_status try_open(struct fixture *f)
{
    return madstack_open(f->memory, f->bytes, &f->config, &f->os, &f->link, &f->stack);
}

static inline void start(struct fixture *f)
{
    const madstack_agent_config client = {.size = sizeof client};
    OK(try_open(f));
    OK(madstack_register(f->stack, &client, &f->agent));
}

static inline void set_up(struct fixture *f) { prepare(f), start(f); }

static inline void tear_down(struct fixture *f)
{
    OK(madstack_close(f->stack));
    free(f->memory);
}

static inline madstack_packet smp(size_t hops)
{
    madstack_packet packet;
    OK(madstack_make_directed(&packet, GET, NODE_INFO, 0, (const uint8_t[]){1, 3}, hops));
    return packet;
}

static inline madstack_packet gmp(uint8_t class, uint8_t method)
{
    return (madstack_packet){{.lid = 9, .qpn = 1}, {1, class, 1, method}};
}

/* Sends with a timeout of 100 ms and 2 retries. */
static inline madstack_request_id ask(struct fixture *f, madstack_packet packet)
{
    const madstack_request request = {
        sizeof request, .packet = &packet, .timeout_ms = 100, .retries = 2, .context = 77};
    madstack_request_id id;
    OK(madstack_send(f->stack, f->agent, &request, &id));
    return id;
}

static inline madstack_event expect(struct fixture *f, uint32_t kind)
{
    madstack_event event = {.size = sizeof event};
    OK(madstack_run(f->stack, MADSTACK_RUN_FOREVER, &event));
    EQUAL(event.kind, kind);
    return event;
}

static inline void expect_nothing(struct fixture *f, uint32_t timeout_ms)
{
    madstack_event event = {.size = sizeof event};
    EQUAL(madstack_run(f->stack, timeout_ms, &event), MADSTACK_NO_EVENT);
}

static inline madstack_counters counters(struct fixture *f)
{
    madstack_counters counters = {.size = sizeof counters};
    OK(madstack_get_counters(f->stack, &counters));
    return counters;
}

static inline void ignore(void *context, const madstack_outstanding *send) { (void)context, (void)send; }

/* Makes every owner's call with good arguments, and expects `status` of each. */
static inline void every_owner_call_gives(madstack *stack, madstack_agent_id agent, int status)
{
    const madstack_agent_config client = {.size = sizeof client};
    const madstack_packet packet = smp(1);
    const madstack_request request = {sizeof request, .packet = &packet};
    madstack_event event = {.size = sizeof event};
    madstack_counters totals = {.size = sizeof totals};
    uint64_t number;

    EQUAL(madstack_register(stack, &client, &number), status);
    EQUAL(madstack_unregister(stack, agent), status);
    EQUAL(madstack_send(stack, agent, &request, NULL), status);
    EQUAL(madstack_cancel(stack, 1), status);
    EQUAL(madstack_modify(stack, 1, 1), status);
    EQUAL(madstack_run(stack, 0, &event), status);
    EQUAL(madstack_poll(stack, MADSTACK_WAKEUP_SPURIOUS, &number), status);
    EQUAL(madstack_next_event(stack, &event), status);
    EQUAL(madstack_read(stack, 0, &number, 1), status);
    EQUAL(madstack_get_counters(stack, &totals), status);
    EQUAL(madstack_list_outstanding(stack, ignore, NULL), status);
    EQUAL(madstack_close(stack), status);
}
