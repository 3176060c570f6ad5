/* Stale handles, and re-entry from callbacks. */
#include "fixture.h"

static struct fixture f;

static void every_call_gives(madstack *stack, int status)
{
    const madstack_packet packet = smp(1);
    every_owner_call_gives(stack, f.agent, status);
    EQUAL(madstack_deliver(stack, &packet), status);
    EQUAL(madstack_complete(stack, 1, 0), status);
    EQUAL(madstack_wake(stack), status);
}

static void every_call_refuses_a_bad_stack(void)
{
    set_up(&f);
    every_call_gives(NULL, MADSTACK_E_NULL);
    every_call_gives(SKEWED(f.stack), MADSTACK_E_ALIGN);
    void *other = calloc(1, f.bytes);
    every_call_gives(other, MADSTACK_E_STALE);
    every_call_gives(memcpy(other, f.memory, f.bytes), MADSTACK_E_STALE);
    free(other);
    OK(madstack_close(f.stack));
    every_call_gives(f.stack, MADSTACK_E_STALE);
    start(&f), tear_down(&f);
}

static void an_ended_request_is_stale_even_when_its_slot_is_reused(void)
{
    set_up(&f);
    const madstack_request_id first = ask(&f, smp(1));
    OK(madstack_cancel(f.stack, first));
    for (int i = 0; i < 2 * SLOTS; i++) {
        expect(&f, MADSTACK_EVENT_CANCELLED);
        const madstack_request_id next = ask(&f, smp(1));
        EQUAL(madstack_cancel(f.stack, first), MADSTACK_E_STALE);
        EQUAL(madstack_modify(f.stack, first, 5), MADSTACK_E_STALE);
        OK(madstack_cancel(f.stack, next));
    }
    EQUAL(madstack_cancel(f.stack, 0), MADSTACK_E_STALE);
    EQUAL(madstack_cancel(f.stack, UINT64_MAX), MADSTACK_E_STALE);
    expect(&f, MADSTACK_EVENT_CANCELLED);
    expect_nothing(&f, 0);
    EQUAL(madstack_read(f.stack, 0, f.sent.mad, 1), MADSTACK_E_STALE);
    tear_down(&f);
}

static void an_unregistered_agent_is_stale_and_close_waits_for_its_outcomes(void)
{
    const madstack_agent_config client = {.size = sizeof client};
    const madstack_packet packet = smp(1);
    const madstack_request request = {sizeof request, .packet = &packet};
    madstack_agent_id successor;

    set_up(&f);
    ask(&f, packet);
    EQUAL(madstack_close(f.stack), MADSTACK_E_NOT_IDLE);
    OK(madstack_unregister(f.stack, f.agent));
    OK(madstack_register(f.stack, &client, &successor));
    EQUAL(madstack_send(f.stack, f.agent, &request, NULL), MADSTACK_E_STALE);
    EQUAL(madstack_unregister(f.stack, f.agent), MADSTACK_E_STALE);
    EQUAL(madstack_unregister(f.stack, 0), MADSTACK_E_STALE);
    EQUAL(madstack_close(f.stack), MADSTACK_E_NOT_IDLE);
    EQUAL(expect(&f, MADSTACK_EVENT_CANCELLED).agent, f.agent);
    tear_down(&f);
}

static int reentries;

static void reenter(struct fixture *fixture)
{
    every_owner_call_gives(fixture->stack, fixture->agent, MADSTACK_E_REENTERED);
    reentries++;
}

static void visit(void *context, const madstack_outstanding *send) { (void)send, reenter(context); }

static void no_callback_can_reenter(void)
{
    set_up(&f);
    f.inside = reenter;
    /* Between them these reach ticks, wait, transmit and the hook. */
    ask(&f, smp(1));
    OK(madstack_list_outstanding(f.stack, visit, &f));
    EQUAL(reentries, 2);
    EQUAL(expect(&f, MADSTACK_EVENT_TIMED_OUT).attempts, 3);
    f.verdict = MADSTACK_VERDICT_REPLY;
    ask(&f, smp(0));
    expect(&f, MADSTACK_EVENT_ANSWERED);
    EQUAL(counters(&f).requests, 2);
    tear_down(&f);
}

int main(void)
{
    RUN(every_call_refuses_a_bad_stack);
    RUN(an_ended_request_is_stale_even_when_its_slot_is_reused);
    RUN(an_unregistered_agent_is_stale_and_close_waits_for_its_outcomes);
    RUN(no_callback_can_reenter);
    return 0;
}
