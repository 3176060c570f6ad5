/* Null, misaligned, short and senseless arguments get a code, and lose nothing. */
#include "fixture.h"

static struct fixture f;

/* `call` is refused when `p` in it is null, and when it is `good` skewed by a byte. */
#define BAD_POINTERS(good, call)                                                                   \
    do {                                                                                           \
        void *p = NULL;                                                                            \
        EQUAL(call, MADSTACK_E_NULL);                                                              \
        p = SKEWED(good);                                                                          \
        EQUAL(call, MADSTACK_E_ALIGN);                                                             \
    } while (0)

/* And also when `p` is `good` with a size that is unset, short or absurd. */
#define BAD_STRUCTS(good, call)                                                                    \
    do {                                                                                           \
        BAD_POINTERS(&good, call);                                                                 \
        const uint32_t sizes[] = {0, sizeof good - 1, UINT32_MAX};                                 \
        for (size_t i = 0; i < 3; i++) {                                                           \
            void *p = &good;                                                                       \
            good.size = sizes[i];                                                                  \
            EQUAL(call, MADSTACK_E_SIZE);                                                          \
        }                                                                                          \
        good.size = sizeof good;                                                                   \
    } while (0)

#define OPEN_WITH(change, status) (prepare(&f), change, EQUAL(try_open(&f), status), free(f.memory))

static void open_refuses_bad_pointers(void)
{
    prepare(&f);
    BAD_POINTERS(f.memory, madstack_open(p, f.bytes, &f.config, &f.os, &f.link, &f.stack));
    BAD_STRUCTS(f.config, madstack_open(f.memory, f.bytes, p, &f.os, &f.link, &f.stack));
    BAD_STRUCTS(f.os, madstack_open(f.memory, f.bytes, &f.config, p, &f.link, &f.stack));
    BAD_STRUCTS(f.link, madstack_open(f.memory, f.bytes, &f.config, &f.os, p, &f.stack));
    BAD_POINTERS(&f.stack, madstack_open(f.memory, f.bytes, &f.config, &f.os, &f.link, p));
    CHECK(f.stack == NULL);
    start(&f), tear_down(&f);
}

static void open_refuses_impossible_settings(void)
{
    OPEN_WITH(f.bytes--, MADSTACK_E_SIZE);
    OPEN_WITH(f.bytes = SIZE_MAX, MADSTACK_E_SIZE);
    OPEN_WITH(f.config.rmpp_buffer_bytes = UINT32_MAX, MADSTACK_E_SIZE);
    OPEN_WITH(f.config.slot_count = 0, MADSTACK_E_INVALID);
    OPEN_WITH(f.config.inbox = 0, MADSTACK_E_INVALID);
    OPEN_WITH(f.config.slot_count += 65536, MADSTACK_E_INVALID);
    OPEN_WITH(f.config.agent_count += 65536, MADSTACK_E_INVALID);
    OPEN_WITH(f.config.inbox += 65536, MADSTACK_E_INVALID);
    OPEN_WITH(f.config.window += 65536, MADSTACK_E_INVALID);
    OPEN_WITH(f.config.receive_queue += 65536, MADSTACK_E_INVALID);
    OPEN_WITH(f.config.receive_queue = SLOTS + 1, MADSTACK_E_INVALID);
    OPEN_WITH(f.config.rmpp_buffers = 65, MADSTACK_E_INVALID);
    OPEN_WITH(f.os.ticks = NULL, MADSTACK_E_NULL);
    OPEN_WITH(f.os.wait = NULL, MADSTACK_E_NULL);
    OPEN_WITH(f.os.wake = NULL, MADSTACK_E_NULL);
    OPEN_WITH(f.os.counter_bits = 15, MADSTACK_E_CLOCK);
    OPEN_WITH(f.os.counter_bits = 256 + 32, MADSTACK_E_CLOCK);
    OPEN_WITH(f.os.rate_ticks = 0, MADSTACK_E_CLOCK);
    OPEN_WITH(f.os.rate_ticks = UINT64_MAX, MADSTACK_E_CLOCK);
    OPEN_WITH(f.os.rate_seconds = 0x100000001, MADSTACK_E_CLOCK);
    OPEN_WITH(f.os.step = 2000, MADSTACK_E_CLOCK);
    OPEN_WITH(f.link.transmit = NULL, MADSTACK_E_NULL);
    OPEN_WITH(f.link.routing = 4, MADSTACK_E_INVALID);
    OPEN_WITH(f.link.port = 255, MADSTACK_E_INVALID);
}

static void calls_refuse_bad_pointers_and_lose_no_event(void)
{
    madstack_agent_config client = {.size = sizeof client};
    madstack_packet packet = smp(1);
    madstack_request request = {sizeof request, .packet = &packet};
    madstack_event event = {.size = sizeof event};
    madstack_counters totals = {.size = sizeof totals};
    uint64_t number;

    set_up(&f);
    OK(madstack_cancel(f.stack, ask(&f, packet)));
    BAD_STRUCTS(client, madstack_register(f.stack, p, &number));
    BAD_POINTERS(&number, madstack_register(f.stack, &client, p));
    BAD_STRUCTS(request, madstack_send(f.stack, f.agent, p, NULL));
    EQUAL(madstack_send(f.stack, f.agent, &request, SKEWED(&number)), MADSTACK_E_ALIGN);
    BAD_POINTERS(&packet, (request.packet = p, madstack_send(f.stack, f.agent, &request, NULL)));
    BAD_STRUCTS(event, madstack_run(f.stack, 0, p));
    BAD_STRUCTS(event, madstack_next_event(f.stack, p));
    BAD_STRUCTS(totals, madstack_get_counters(f.stack, p));
    BAD_POINTERS(&number, madstack_poll(f.stack, 0, p));
    BAD_POINTERS(&packet, madstack_deliver(f.stack, p));
    BAD_POINTERS(&packet, madstack_make_response(p, 0));
    BAD_POINTERS(&packet, madstack_make_directed(p, GET, 0, 0, NULL, 0));
    EQUAL(madstack_make_directed(&packet, GET, 0, 0, NULL, 1), MADSTACK_E_NULL);
    EQUAL(madstack_make_directed(&packet, GET, 0, 0, packet.mad, 64), MADSTACK_E_INVALID);
    EQUAL(madstack_list_outstanding(f.stack, NULL, NULL), MADSTACK_E_NULL);

    EQUAL(counters(&f).requests, 1);
    expect(&f, MADSTACK_EVENT_CANCELLED);
    EQUAL(madstack_read(f.stack, 0, NULL, 1), MADSTACK_E_NULL);
    EQUAL(madstack_read(f.stack, 256, &number, 1), MADSTACK_E_SIZE);
    EQUAL(madstack_read(f.stack, SIZE_MAX, &number, 2), MADSTACK_E_SIZE);
    OK(madstack_read(f.stack, 255, &number, 1));
    OK(madstack_register(f.stack, &client, &number));
    tear_down(&f);
}

static void ports_and_rigs_are_checked(void)
{
    static uint64_t memory[MADSTACK_OS_WORDS];
    madstack_rig rig = {.size = sizeof rig};

    prepare(&f);
    BAD_STRUCTS(f.os, madstack_check_os(p, &rig));
    BAD_STRUCTS(rig, madstack_check_os(&f.os, p));
    rig.wake_later = virtual_wait;
    EQUAL(madstack_check_os(&f.os, &rig), MADSTACK_E_NULL);
    BAD_POINTERS(memory, madstack_os_open(p, sizeof memory, &f.os));
    BAD_STRUCTS(f.os, madstack_os_open(memory, sizeof memory, p));
    EQUAL(madstack_os_open(memory, sizeof memory - 1, &f.os), MADSTACK_E_SIZE);
    BAD_POINTERS(memory, madstack_os_close(p));
    EQUAL(madstack_os_close(memory), MADSTACK_E_STALE);
    OK(madstack_os_open(memory, sizeof memory, &f.os));
    OK(madstack_os_close(memory));
    EQUAL(madstack_os_close(memory), MADSTACK_E_STALE);
    free(f.memory);
}

#define SEND_WITH(change, status)                                                                  \
    do {                                                                                           \
        madstack_packet packet = gmp(SA, GET);                                                     \
        madstack_request request = {sizeof request, .packet = &packet};                            \
        change;                                                                                    \
        EQUAL(madstack_send(f.stack, f.agent, &request, NULL), status);                            \
    } while (0)

static void senseless_sends_are_refused(void)
{
    set_up(&f);
    SEND_WITH(packet.peer.qpn = 1 << 24, MADSTACK_E_INVALID);
    SEND_WITH(packet.peer.service_level = 16, MADSTACK_E_INVALID);
    SEND_WITH(packet.peer.flow_label = 1 << 20, MADSTACK_E_INVALID);
    SEND_WITH(packet.peer.reserved[12] = 1, MADSTACK_E_UNSUPPORTED);
    SEND_WITH(request.flags = 16, MADSTACK_E_UNSUPPORTED);
    SEND_WITH(request.flags = MADSTACK_SEND_KEEP_TID | MADSTACK_SEND_KEEP_LOW_TID, MADSTACK_E_INVALID);
    SEND_WITH((request.flags = MADSTACK_SEND_NO_REPLY, request.timeout_ms = 1), MADSTACK_E_INVALID);
    SEND_WITH((request.data = "x", request.data_bytes = 1), MADSTACK_E_INVALID);
    SEND_WITH((request.flags = MADSTACK_SEND_RMPP, request.data_bytes = 1), MADSTACK_E_NULL);
    SEND_WITH((request.data = "x", request.data_bytes = SIZE_MAX), MADSTACK_E_SIZE);
    SEND_WITH(request.flags = MADSTACK_SEND_RMPP, MADSTACK_E_NO_RMPP);
    EQUAL(madstack_modify(f.stack, 1, 0), MADSTACK_E_INVALID);
    EQUAL(counters(&f).requests, 0);
    tear_down(&f);
}

static void a_newer_callers_longer_structs_work_unless_they_ask_for_more(void)
{
    struct { madstack_agent_config known; uint64_t added; } config = {{.size = sizeof config}, 1};
    struct { madstack_counters known; uint64_t added; } totals = {{.size = sizeof totals}, 1};
    madstack_agent_id agent;

    set_up(&f);
    EQUAL(madstack_register(f.stack, &config.known, &agent), MADSTACK_E_UNSUPPORTED);
    config.added = 0;
    OK(madstack_register(f.stack, &config.known, &agent));
    OK(madstack_get_counters(f.stack, &totals.known));
    EQUAL(totals.known.size, sizeof totals);
    EQUAL(totals.added, 0);
    tear_down(&f);
}

/* If one of these grows, its `FIRST_SIZE` must keep the value here. */
static void structs_have_the_sizes_of_the_first_release(void)
{
    const int wide = sizeof(void *) == 8;
    EQUAL(sizeof(madstack_address), 48);
    EQUAL(sizeof(madstack_packet), 304);
    EQUAL(sizeof(madstack_agent_config), 32);
    EQUAL(sizeof(madstack_event), 352);
    EQUAL(sizeof(madstack_counters), 360);
    EQUAL(sizeof(madstack_outstanding), 352);
    EQUAL(sizeof(madstack_request), wide ? 48 : 40);
    EQUAL(offsetof(madstack_link, built_in), wide ? 40 : 24);
    EQUAL(offsetof(madstack_rig, verdict), wide ? 64 : 36);
}

static void structs_that_have_grown_are_still_taken_at_their_first_size(void)
{
    prepare(&f);
    f.config.size = 40, f.os.size = sizeof(void *) == 8 ? 64 : 48;
    /* An older caller has something else where the newer fields would be. */
    memset((char *)&f.os + f.os.size, 0xff, sizeof f.os - f.os.size);
    f.link.size = offsetof(madstack_link, built_in), f.link.built_in = &f;
    start(&f);
    ask(&f, smp(1));
    expect(&f, MADSTACK_EVENT_TIMED_OUT);
    tear_down(&f);
}

static void every_status_has_its_own_text(void)
{
    for (int a = MADSTACK_E_UNPROVEN - 1; a <= MADSTACK_NO_EVENT; a++)
        for (int b = a + 1; b <= MADSTACK_NO_EVENT; b++)
            CHECK(strcmp(madstack_strerror(a), madstack_strerror(b)));
}

int main(void)
{
    RUN(open_refuses_bad_pointers);
    RUN(open_refuses_impossible_settings);
    RUN(calls_refuse_bad_pointers_and_lose_no_event);
    RUN(ports_and_rigs_are_checked);
    RUN(senseless_sends_are_refused);
    RUN(a_newer_callers_longer_structs_work_unless_they_ask_for_more);
    RUN(structs_have_the_sizes_of_the_first_release);
    RUN(structs_that_have_grown_are_still_taken_at_their_first_size);
    RUN(every_status_has_its_own_text);
    return 0;
}
