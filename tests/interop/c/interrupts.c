/* A thread and a signal handler deliver while the owner runs, on the built-in port. */
#define _POSIX_C_SOURCE 200809L
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

#include "fixture.h"

enum { EACH = 2000 };

static struct fixture f;
static pthread_t owner;
static atomic_int from_handler;

/* The source is in the LID, and a serial number fills the data, so that a torn copy shows. */
static int deliver(uint16_t source, int serial)
{
    madstack_packet trap = gmp(PERFORMANCE, TRAP);
    trap.peer.lid = source;
    memset(&trap.mad[DATA], serial, 256 - DATA);
    return madstack_deliver(f.stack, &trap) == MADSTACK_OK;
}

static void on_signal(int number)
{
    (void)number;
    if (from_handler < EACH)
        from_handler += deliver(0, from_handler);
}

static void *pester(void *unused)
{
    for (int serial = 0; serial < EACH || from_handler < EACH; sched_yield()) {
        pthread_kill(owner, SIGUSR1);
        if (serial < EACH)
            serial += deliver(1, serial);
    }
    return unused;
}

static void deliveries_from_everywhere_arrive_whole_and_in_order(void)
{
    static uint64_t memory[MADSTACK_OS_WORDS];
    const madstack_agent_config traps = {
        sizeof traps, .methods = {1 << TRAP}, .mgmt_class = PERFORMANCE, .class_version = 1};
    const struct sigaction action = {.sa_handler = on_signal};
    int next[2] = {0, 0};
    pthread_t thread;

    prepare(&f);
    /* A poll takes 64 packets at most, so none is dropped for want of a slot. */
    f.config.slot_count = f.config.receive_queue = 64;
    f.memory = realloc(f.memory, f.bytes += 8 * 64 * MADSTACK_SLOT_WORDS);
    OK(madstack_os_open(memory, sizeof memory, &f.os));
    start(&f);
    OK(madstack_register(f.stack, &traps, &f.agent));
    sigaction(SIGUSR1, &action, NULL);
    owner = pthread_self();
    EQUAL(pthread_create(&thread, NULL, pester, NULL), 0);
    while (next[0] + next[1] < 2 * EACH) {
        const madstack_packet trap = expect(&f, MADSTACK_EVENT_RECEIVED).packet;
        const uint8_t serial = (uint8_t)next[trap.peer.lid]++;
        CHECK(trap.mad[DATA] == serial && trap.mad[255] == serial);
    }
    pthread_join(thread, NULL);
    tear_down(&f);
    OK(madstack_os_close(memory));
}

static void *intrude(void *unused)
{
    every_owner_call_gives(f.stack, f.agent, MADSTACK_E_REENTERED);
    OK(madstack_wake(f.stack));
    return unused;
}

static void let_a_thread_intrude(struct fixture *fixture)
{
    pthread_t thread;
    fixture->inside = NULL;
    EQUAL(pthread_create(&thread, NULL, intrude, NULL), 0);
    pthread_join(thread, NULL);
}

static void a_second_thread_is_turned_away_but_can_wake_the_owner(void)
{
    set_up(&f);
    f.inside = let_a_thread_intrude;
    expect_nothing(&f, MADSTACK_RUN_FOREVER);
    tear_down(&f);
}

int main(void)
{
    RUN(deliveries_from_everywhere_arrive_whole_and_in_order);
    RUN(a_second_thread_is_turned_away_but_can_wake_the_owner);
    return 0;
}
