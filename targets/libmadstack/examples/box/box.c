/* Brings a fabric up, keeps it up, and says what is wrong with it. CMakeLists.txt builds it. */
#include <stdio.h>
#include <stdlib.h>

#include "board.h"

enum { SLOTS = 16, AGENTS = 4, INBOX = 1, NODES = 32, PORTS = 72, SWITCHES = 8 };

static uint64_t stack_memory[MADSTACK_WORDS(SLOTS, AGENTS, INBOX, 0)];
static uint64_t manager_memory[MADSTACK_MANAGER_WORDS(NODES, PORTS, SWITCHES)];
static uint64_t counter_memory[MADSTACK_COUNTER_WORDS(PORTS)];

void must(madstack_status status)
{
    if (status < 0 && status != MADSTACK_E_INCOMPLETE)
        printf("error: %s\n", madstack_strerror(status)), exit(1);
}

static void show(void *context, const madstack_finding *finding)
{
    const madstack_end *ends = finding->ends;
    (void)context;
    printf("%s: %s[%u] %s[%u] %s\n", finding->kind, ends[0].description, ends[0].port,
           ends[1].description, ends[1].port, finding->counter);
}

int main(void)
{
    const madstack_config config = {
        sizeof config, .slot_count = SLOTS, .agent_count = AGENTS, .inbox = INBOX, .window = 4};
    const madstack_subnet_config limits = {
        sizeof limits, .node_count = NODES, .port_count = PORTS, .switch_count = SWITCHES};
    madstack_os os = {.size = sizeof os};
    madstack_link link = {.size = sizeof link};
    madstack_report report = {.size = sizeof report};
    madstack_event event = {.size = sizeof event};
    madstack_subnet *subnet;
    madstack *stack;

    board_open(&os, &link);
    must(madstack_open(stack_memory, sizeof stack_memory, &config, &os, &link, &stack));
    must(madstack_manage(stack, manager_memory, sizeof manager_memory, &limits, &subnet));
    for (uint32_t shown = 0; board_goes_on(); shown = report.sweeps) {
        must(madstack_manage_wait(subnet, &report));
        if (report.sweeps != shown)
            printf("%u nodes, %u of %u ports Active\n", (unsigned)report.nodes,
                   (unsigned)report.active_ports, (unsigned)report.linked_ports);
        must(madstack_read_counters(subnet, counter_memory, sizeof counter_memory));
        must(madstack_health(subnet, show, NULL));
        if (madstack_run(stack, 1000, &event) == MADSTACK_OK) /* The manager works in any call. */
            printf("warning: the clock has failed\n");         /* Nothing else is ours. */
    }
    must(madstack_manage_stop(subnet));
    must(madstack_close(stack));
    board_close();
    return 0;
}
