/* What `cargo xtask size` measures for C. It is linked and never run, so its port is left empty. */
#include "madstack.h"

size_t madstack_critical_enter(void) { return 0; }
void madstack_critical_leave(size_t state) { (void)state; }
void abort(void) { __builtin_trap(); }

int main(void)
{
#ifdef MINIMAL
    enum { SLOTS = 8, AGENTS = 1, INBOX = 2 };
#else
    enum { SLOTS = 12, AGENTS = 4, INBOX = 2, NODES = 32, PORTS = 72, SWITCHES = 4 };
#endif
    static uint64_t memory[MADSTACK_WORDS(SLOTS, AGENTS, INBOX, 0)];
    madstack_config config = {sizeof config, .slot_count = SLOTS, .agent_count = AGENTS, .inbox = INBOX};
    madstack_os os = {sizeof os};
    madstack_link link = {sizeof link};
    madstack_packet packet;
    madstack_request request = {sizeof request, .packet = &packet};
    madstack_event event = {sizeof event};
    madstack_agent_id agent;
    madstack *stack;

#ifdef BOX
    static uint64_t serial[MADSTACK_SERIAL_WORDS], sma[MADSTACK_SMA_WORDS];
    madstack_serial_open(serial, sizeof serial, &(madstack_uart){0}, &link);
    madstack_sma_open(sma, sizeof sma, &(madstack_node){0}, &link);
#endif
    madstack_open(memory, sizeof memory, &config, &os, &link, &stack);
    madstack_register(stack, &(madstack_agent_config){0}, &agent);
    madstack_make_directed(&packet, 1, 0x11, 0, NULL, 0);
    madstack_send(stack, agent, &request, NULL);
    madstack_deliver(stack, &packet);
#ifndef MINIMAL
    static uint64_t manager[MADSTACK_MANAGER_WORDS(NODES, PORTS, SWITCHES)];
    madstack_subnet *subnet;
    madstack_manage(stack, manager, sizeof manager, &(madstack_subnet_config){0}, &subnet);
#endif
#ifdef BOX
    static uint64_t counters[MADSTACK_COUNTER_WORDS(PORTS)];
    madstack_read_counters(subnet, counters, sizeof counters);
    madstack_health(subnet, NULL, NULL);
#endif
    return madstack_run(stack, MADSTACK_RUN_FOREVER, &event);
}
