/* Each way in which a send can end, and the two ways to run a stack. */
#include "fixture.h"

static struct fixture f;

static void a_reply_ends_its_request_and_addresses_survive(void)
{
    madstack_packet packet = gmp(PERFORMANCE, GET);
    packet.peer = (madstack_address){0xabcdef, 9, 2, 3, 4, 0, 1, 0xfffff, {0xfe, [15] = 5}, 6, 255, 8, {0}};

    set_up(&f);
    const madstack_request_id id = ask(&f, packet);
    expect_nothing(&f, 150);
    EQUAL(memcmp(&f.sent.peer, &packet.peer, sizeof packet.peer), 0);
    OK(madstack_make_response(&f.sent, 0x1c));
    OK(madstack_deliver(f.stack, &f.sent));
    OK(madstack_deliver(f.stack, &f.sent));
    const madstack_event event = expect(&f, MADSTACK_EVENT_ANSWERED);
    CHECK(event.id == id && event.agent == f.agent && event.context == 77 && event.attempts == 2);
    EQUAL(event.message_bytes, 256);
    EQUAL(event.packet.mad[STATUS + 1], 0x1c);
    EQUAL(memcmp(&event.packet, &f.sent, sizeof f.sent), 0);

    const madstack_counters totals = counters(&f);
    CHECK(totals.answered == 1 && totals.retries == 1 && totals.packets_sent == 2);
    for (uint32_t why = 0; why < MADSTACK_DROP_REASONS; why++) {
        const char *name = madstack_drop_name(why);
        EQUAL(totals.dropped[why], name && !strcmp(name, "unmatched"));
    }
    tear_down(&f);
}

static void timeouts_back_off_and_can_be_modified(void)
{
    const madstack_packet packet = smp(1);
    const madstack_request request = {sizeof request, .packet = &packet, .retries = 2, .backoff = 1};

    set_up(&f);
    OK(madstack_send(f.stack, f.agent, &request, NULL));
    expect(&f, MADSTACK_EVENT_TIMED_OUT);
    EQUAL(f.now_ms / 10, (200 + 400 + 400) / 10);
    OK(madstack_modify(f.stack, ask(&f, packet), 1000));
    expect(&f, MADSTACK_EVENT_TIMED_OUT);
    EQUAL(f.now_ms / 100, (1000 + 3000) / 100);
    tear_down(&f);
}

static void flags_choose_the_tid_and_whether_to_wait(void)
{
    madstack_packet packet = gmp(PERFORMANCE, TRAP);
    madstack_request request = {sizeof request, .packet = &packet};
    const uint32_t flags[] = {0, MADSTACK_SEND_KEEP_LOW_TID, MADSTACK_SEND_KEEP_TID};

    set_up(&f);
    memset(&packet.mad[TID], 0xee, 8);
    for (int kept = 0; kept < 3; kept++) {
        request.flags = MADSTACK_SEND_NO_REPLY | flags[kept];
        OK(madstack_send(f.stack, f.agent, &request, NULL));
        expect(&f, MADSTACK_EVENT_SENT);
        EQUAL((f.sent.mad[TID] == 0xee) + (f.sent.mad[TID + 7] == 0xee), kept);
    }
    tear_down(&f);
}

static void expect_failure(int error, int detail)
{
    const madstack_event event = expect(&f, MADSTACK_EVENT_FAILED);
    EQUAL(event.error, error);
    EQUAL(event.detail, detail);
}

static void a_drivers_troubles_end_the_send(void)
{
    prepare(&f);
    f.config.link_patience_ms = 50;
    start(&f);
    f.transmit_result = -5;
    ask(&f, smp(1));
    expect_failure(MADSTACK_E_DRIVER, -5);

    f.transmit_result = MADSTACK_TRANSMIT_PENDING;
    ask(&f, smp(1));
    expect_nothing(&f, 10);
    OK(madstack_complete(f.stack, f.token, 12));
    expect_failure(MADSTACK_E_DRIVER, 12);
    ask(&f, gmp(PERFORMANCE, GET_RESPONSE));
    expect_failure(MADSTACK_E_STALLED, 0);

    f.transmit_result = MADSTACK_TRANSMIT_BUSY;
    ask(&f, smp(1));
    expect_failure(MADSTACK_E_STALLED, 0);
    CHECK(f.now_ms < 200);
    tear_down(&f);
}

static void routing_decides_where_an_smp_goes(void)
{
    const struct { uint32_t routing, port; size_t hops; int transmissions; } cases[] = {
        {MADSTACK_ROUTING_ENDPOINT, 1, 1, 3}, {MADSTACK_ROUTING_ENDPOINT, 2, 1, 0},
        {MADSTACK_ROUTING_SWITCH, 2, 1, 3},   {MADSTACK_ROUTING_LINK, 2, 0, 3},
        {MADSTACK_ROUTING_NONE, 1, 1, 0}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        prepare(&f);
        f.link.routing = cases[i].routing, f.link.port = cases[i].port;
        start(&f);
        ask(&f, smp(cases[i].hops));
        cases[i].transmissions ? (void)expect(&f, MADSTACK_EVENT_TIMED_OUT)
                               : expect_failure(MADSTACK_E_ROUTE, 0);
        EQUAL(f.transmissions, cases[i].transmissions);
        tear_down(&f);
    }
}

static void a_local_smp_ends_whatever_the_hook_says(void)
{
    set_up(&f);
    f.verdict = MADSTACK_VERDICT_REPLY, ask(&f, smp(0));
    EQUAL(expect(&f, MADSTACK_EVENT_ANSWERED).packet.mad[DATA], 0xab);
    f.verdict = MADSTACK_VERDICT_NOT_MINE, ask(&f, smp(0));
    const madstack_event declined = expect(&f, MADSTACK_EVENT_ANSWERED);
    CHECK(declined.packet.mad[STATUS + 1] == 0x0c && declined.packet.mad[DATA] == 0);
    f.verdict = MADSTACK_VERDICT_CONSUMED, ask(&f, smp(0));
    expect(&f, MADSTACK_EVENT_TIMED_OUT);
    f.verdict = 99, ask(&f, smp(0));
    const madstack_event failed = expect(&f, MADSTACK_EVENT_FAILED);
    EQUAL(failed.error, MADSTACK_E_UNDELIVERED);
    EQUAL(strcmp(madstack_drop_name((uint32_t)failed.detail), "hook_failed"), 0);
    EQUAL(f.transmissions, 0);
    tear_down(&f);
}

static void note(void *list, const madstack_outstanding *send)
{
    ((madstack_outstanding *)list)[send->phase] = *send;
}

static void outstanding_sends_are_listed_with_age_and_attempts(void)
{
    madstack_outstanding list[3] = {{0}};
    prepare(&f);
    f.config.window = 1;
    start(&f);
    const madstack_request_id first = ask(&f, smp(1)), second = ask(&f, smp(1));
    expect_nothing(&f, 150);
    OK(madstack_list_outstanding(f.stack, note, list));
    const madstack_outstanding *waiting = &list[MADSTACK_PHASE_WAITING];
    CHECK(waiting->id == first && waiting->attempts == 2 && waiting->retries_left == 1);
    EQUAL(waiting->age_ns, f.now_ms * 1000000);
    EQUAL(list[MADSTACK_PHASE_QUEUED].id, second);
    expect(&f, MADSTACK_EVENT_TIMED_OUT), expect(&f, MADSTACK_EVENT_TIMED_OUT);
    tear_down(&f);
}

static void full_tables_say_so(void)
{
    const madstack_packet packet = gmp(PERFORMANCE, GET_RESPONSE), asking = smp(1);
    const madstack_request request = {sizeof request, .packet = &asking};
    prepare(&f);
    f.config.receive_queue = SLOTS - 1;
    start(&f);
    ask(&f, asking);
    EQUAL(madstack_send(f.stack, f.agent, &request, NULL), MADSTACK_E_FULL);
    for (int i = 0; i <= INBOX; i++)
        EQUAL(madstack_deliver(f.stack, &packet), i < INBOX ? MADSTACK_OK : MADSTACK_E_FULL);
    expect(&f, MADSTACK_EVENT_TIMED_OUT);
    EQUAL(counters(&f).inbox_overflows, 1);
    EQUAL(counters(&f).packets_received, INBOX);
    tear_down(&f);
}

static void wake_ends_one_run(void)
{
    set_up(&f);
    OK(madstack_wake(f.stack));
    expect_nothing(&f, MADSTACK_RUN_FOREVER);
    EQUAL(f.now_ms, 0);
    expect_nothing(&f, 30);
    CHECK(f.now_ms >= 30);
    tear_down(&f);
}

static void a_loop_of_ones_own_survives_a_frozen_counter(void)
{
    madstack_event event = {.size = sizeof event};
    int32_t wakeup = MADSTACK_WAKEUP_SPURIOUS, faults = 0;
    uint64_t limit;

    prepare(&f);
    f.frozen = 1;
    start(&f);
    ask(&f, smp(1));
    while (event.kind != MADSTACK_EVENT_TIMED_OUT) {
        OK(madstack_poll(f.stack, wakeup, &limit));
        wakeup = virtual_wait(&f, limit);
        if (madstack_next_event(f.stack, &event) == MADSTACK_OK) {
            EQUAL(limit, 0);
            faults += event.kind == MADSTACK_EVENT_CLOCK_FAULT && event.detail == MADSTACK_CLOCK_FROZEN;
        }
    }
    CHECK(f.now_ms >= 300);
    EQUAL(faults, 1);
    EQUAL(counters(&f).clock, MADSTACK_CLOCK_FROZEN);
    tear_down(&f);
}

/* Polls every millisecond and never waits, so only the timer can tell what the counter is doing. */
static void poll_through(int frozen, uint64_t leap_ms, uint32_t fault)
{
    madstack_event event = {.size = sizeof event};
    uint64_t limit;
    int reports = 0;

    prepare(&f);
    f.frozen = frozen;
    f.os.timer_ticks = virtual_timer, f.os.timer_bits = 32, f.os.timer_rate_ticks = 1000;
    start(&f);
    ask(&f, smp(1));
    for (; event.kind != MADSTACK_EVENT_TIMED_OUT; f.now_ms++) {
        CHECK(f.now_ms < 330);
        f.leap_ms = f.now_ms < 50 ? 0 : leap_ms;
        OK(madstack_poll(f.stack, MADSTACK_WAKEUP_EVENT, &limit));
        if (madstack_next_event(f.stack, &event) == MADSTACK_OK)
            reports += event.kind == MADSTACK_EVENT_CLOCK_FAULT && (uint32_t)event.detail == fault;
    }
    CHECK(f.now_ms >= 300);
    EQUAL(reports, 1);
    tear_down(&f);
}

static void with_a_timer_a_loop_that_never_waits_survives_a_freeze_and_a_leap(void)
{
    poll_through(1, 0, MADSTACK_CLOCK_FROZEN);
    poll_through(0, 10000, MADSTACK_CLOCK_JUMP);
}

static uint64_t first_tid(uint64_t now_ms, uint32_t seed)
{
    uint64_t tid;
    prepare(&f);
    f.now_ms = now_ms, f.config.tid_seed = seed;
    start(&f);
    ask(&f, smp(1));
    expect(&f, MADSTACK_EVENT_TIMED_OUT);
    memcpy(&tid, &f.sent.mad[TID], sizeof tid);
    tear_down(&f);
    return tid;
}

static void tids_start_from_the_counter_and_the_seed(void)
{
    CHECK(first_tid(0, 0) == first_tid(0, 0));
    CHECK(first_tid(0, 0) != first_tid(1, 0));
    CHECK(first_tid(0, 0) != first_tid(0, 1));
}

int main(void)
{
    RUN(a_reply_ends_its_request_and_addresses_survive);
    RUN(timeouts_back_off_and_can_be_modified);
    RUN(flags_choose_the_tid_and_whether_to_wait);
    RUN(a_drivers_troubles_end_the_send);
    RUN(routing_decides_where_an_smp_goes);
    RUN(a_local_smp_ends_whatever_the_hook_says);
    RUN(outstanding_sends_are_listed_with_age_and_attempts);
    RUN(full_tables_say_so);
    RUN(wake_ends_one_run);
    RUN(a_loop_of_ones_own_survives_a_frozen_counter);
    RUN(with_a_timer_a_loop_that_never_waits_survives_a_freeze_and_a_leap);
    RUN(tids_start_from_the_counter_and_the_seed);
    return 0;
}
