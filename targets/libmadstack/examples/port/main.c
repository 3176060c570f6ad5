/*
 * Checks a port, and then asks a make-believe switch about its ports through a lossy adapter.
 *
 *     cc -I DIR main.c posix.c DIR/libmadstack.a -pthread -Wl,--gc-sections
 *
 * Add -DFROZEN_TICKS to see what a dead counter does.
 */
#include <stdio.h>
#include <stdlib.h>

#include "board.h"

enum { SLOTS = 16, INBOX = 8, SWITCH_PORTS = 8, DEAD_PORT = 5 };
enum { GET = 0x01, PORT_INFO = 0x0015, MODIFIER_LOW_BYTE = 23 };

static madstack *stack;
static madstack_packet arrived;

static void must(madstack_status status)
{
    if (status != MADSTACK_OK) {
        printf("error: %s\n", madstack_strerror(status));
        exit(2);
    }
}

void on_adapter_interrupt(void) { madstack_deliver(stack, &arrived); }

/* A real driver posts the packet. This one loses up to two tries, and all about one port. */
static int32_t transmit(void *context, const madstack_packet *packet, uint64_t token)
{
    static unsigned tries[SWITCH_PORTS + 1];
    const uint8_t port = packet->mad[MODIFIER_LOW_BYTE];
    (void)context, (void)token;
    if (++tries[port] > port % 3u && port != DEAD_PORT) {
        arrived = *packet;
        madstack_make_response(&arrived, 0);
        board_raise_adapter_interrupt();
    }
    return MADSTACK_TRANSMIT_DONE;
}

static void ask_about(uint8_t port, madstack_agent_id agent)
{
    const uint8_t path[] = {1};
    madstack_packet smp;
    const madstack_request request = {
        .size = sizeof request, .packet = &smp, .timeout_ms = 50, .retries = 3, .context = port};

    must(madstack_make_directed(&smp, GET, PORT_INFO, port, path, sizeof path));
    must(madstack_send(stack, agent, &request, NULL));
}

/* Every send ends in exactly one event, so counting them is all that this loop needs. */
static void await(unsigned outstanding)
{
    while (outstanding > 0) {
        madstack_event event = {.size = sizeof event};
        must(madstack_run(stack, MADSTACK_RUN_FOREVER, &event));
        if (event.kind == MADSTACK_EVENT_CLOCK_FAULT) {
            printf("warning: the counter is %s\n",
                   event.detail == MADSTACK_CLOCK_FROZEN ? "frozen" : "going backward");
        } else if (event.id != 0) {
            outstanding--;
            printf("port %u: %s, attempts %u\n", (unsigned)event.context,
                   event.kind == MADSTACK_EVENT_ANSWERED ? "answered" : "no answer",
                   (unsigned)event.attempts);
        }
    }
}

static void print(void *context, const char *line) { (void)context, puts(line); }

#ifdef FROZEN_TICKS
static uint64_t frozen_ticks(void *context) { return (void)context, 42; }
#endif

int main(void)
{
    static uint64_t memory[MADSTACK_WORDS(SLOTS, 1, INBOX, 0)];
    const madstack_config config = {
        .size = sizeof config, .slot_count = SLOTS, .agent_count = 1, .inbox = INBOX, .window = 4};
    const madstack_link link = {.size = sizeof link, .port = 1, .transmit = transmit};
    const madstack_agent_config client = {.size = sizeof client};
    madstack_os os = {.size = sizeof os};
    madstack_rig rig = {.size = sizeof rig, .print = print};
    madstack_counters counters = {.size = sizeof counters};
    madstack_agent_id agent;

    board_start(&os, &rig);
#ifdef FROZEN_TICKS
    os.ticks = frozen_ticks;
#endif
    const madstack_status verdict = madstack_check_os(&os, &rig);

    must(madstack_open(memory, sizeof memory, &config, &os, &link, &stack));
    must(madstack_register(stack, &client, &agent));
    for (uint8_t port = 1; port <= SWITCH_PORTS; port++)
        ask_about(port, agent);
    await(SWITCH_PORTS);

    must(madstack_get_counters(stack, &counters));
    printf("%u requests: %u answered, %u timed out\n", (unsigned)counters.requests,
           (unsigned)counters.answered, (unsigned)counters.timeouts);
    must(madstack_close(stack));
    return verdict == MADSTACK_OK ? 0 : 1;
}
