/* Calls, sweeps, the manager, health, the SA, the SMA and the serial link, on a simulated fabric. */
#include "fixture.h"
#include "madstack_fields.h"
#include "madstack_sim.h"

enum { NODES = 36, PORTS = 120, SWITCHES = 20, TABLE_BYTES = 8192 };

struct box {
    madstack_sim *sim;
    madstack *stack;
    madstack_subnet *subnet;
    /* Each has its own allocation, so that valgrind sees an overrun. */
    void *memory, *subnet_memory, *counter_memory;
};

static const madstack_subnet_config limits = {sizeof limits, .node_count = NODES, .port_count = PORTS, .switch_count = SWITCHES};
static const size_t sweep_bytes = 8 * MADSTACK_SUBNET_WORDS(NODES, PORTS);
static const size_t manager_bytes = 8 * MADSTACK_MANAGER_WORDS(NODES, PORTS, SWITCHES);
static const size_t counter_bytes = 8 * MADSTACK_COUNTER_WORDS(PORTS);
static madstack_event event = {.size = sizeof event};
static madstack_report report = {.size = sizeof report};

static void open_on(struct box *b, const madstack_os *os, const madstack_link *link)
{
    const madstack_config config = {sizeof config, .slot_count = 16, .agent_count = 5, .inbox = 1, .rmpp_buffers = 1, .rmpp_buffer_bytes = TABLE_BYTES};
    const size_t bytes = 8 * MADSTACK_WORDS(16, 5, 1, TABLE_BYTES);
    b->memory = malloc(bytes), b->subnet_memory = NULL, b->counter_memory = malloc(counter_bytes);
    OK(madstack_open(b->memory, bytes, &config, os, link, &b->stack));
}

static struct box simulate(const char *fabric, const char *faults, const char *manager)
{
    madstack_os os = {.size = sizeof os};
    madstack_link link = {.size = sizeof link};
    struct box b;
    OK(madstack_sim_open(fabric, faults, &(madstack_sim_config){sizeof(madstack_sim_config), .manager = manager}, &os, &link, &b.sim));
    open_on(&b, &os, &link);
    return b;
}

static void finish(struct box *b)
{
    OK(madstack_close(b->stack));
    if (b->sim)
        OK(madstack_sim_close(b->sim));
    free(b->memory), free(b->subnet_memory), free(b->counter_memory);
}

static madstack_status discover(struct box *b, const madstack_subnet_config *config)
{
    b->subnet_memory = realloc(b->subnet_memory, sweep_bytes);
    return madstack_discover(b->stack, b->subnet_memory, sweep_bytes, config, &b->subnet);
}

static void manage(struct box *b, const madstack_subnet_config *config)
{
    b->subnet_memory = realloc(b->subnet_memory, manager_bytes);
    OK(madstack_manage(b->stack, b->subnet_memory, manager_bytes, config, &b->subnet));
}

static madstack_status get(struct box *b, uint16_t attribute, const char *path)
{
    madstack_packet smp;
    OK(madstack_make_directed(&smp, MADSTACK_METHOD_GET, attribute, 0, (const uint8_t *)path, strlen(path)));
    return madstack_call(b->stack, &(madstack_request){sizeof(madstack_request), .packet = &smp, .retries = 3}, &event);
}

static void a_call_names_its_end_and_leaves_other_events(void)
{
    struct box b = simulate(NULL, NULL, "ca7");
    const madstack_packet other = smp(1);
    madstack_agent_id agent;
    OK(madstack_register(b.stack, &(madstack_agent_config){.size = sizeof(madstack_agent_config)}, &agent));
    OK(madstack_send(b.stack, agent, &(madstack_request){sizeof(madstack_request), .packet = &other, .context = 9}, NULL));

    OK(get(&b, MADSTACK_ATTRIBUTE_NODE_INFO, "\1\3"));
    EQUAL(madstack_node_info_node_guid(MADSTACK_SMP_DATA(event.packet)), 0x0200000001000040);
    EQUAL(madstack_mad_attribute_id(event.packet.mad), 0x11);
    OK(get(&b, MADSTACK_ATTRIBUTE_PORT_INFO, "\1\3"));
    uint8_t *port = MADSTACK_SMP_DATA(event.packet);
    EQUAL(madstack_port_info_state(port), MADSTACK_PORT_STATE_ACTIVE);
    const uint8_t beside = madstack_port_info_speed_supported(port);
    madstack_port_info_set_state(port, 0xf3);
    EQUAL(port[32], beside << 4 | 3);

    EQUAL(get(&b, MADSTACK_ATTRIBUTE_SWITCH_INFO, "\1\3"), MADSTACK_E_REFUSED);
    EQUAL(madstack_mad_status(event.packet.mad), MADSTACK_MAD_STATUS_UNSUPPORTED);
    EQUAL(get(&b, MADSTACK_ATTRIBUTE_NODE_INFO, "\1\10"), MADSTACK_E_TIMED_OUT);
    CHECK(event.attempts == 4 && madstack_sim_elapsed_ms(b.sim) == 800);
    OK(madstack_next_event(b.stack, &event));
    CHECK(event.agent == agent && event.context == 9);
    EQUAL(madstack_next_event(b.stack, &event), MADSTACK_NO_EVENT);
    finish(&b);
}

static char found[512];
static int count;

static void note(void *context, const madstack_finding *finding)
{
    const madstack_end *ends = finding->ends;
    if (context)
        EQUAL(madstack_health(context, note, NULL), MADSTACK_E_REENTERED);
    snprintf(found + strlen(found), 256, "%s %s:%u %s:%u %s;", finding->kind, ends[0].description, ends[0].port, ends[1].description, ends[1].port, finding->counter);
}

static void finds(struct box *b, const char *expected)
{
    found[0] = 0;
    OK(madstack_health(b->subnet, note, b->subnet));
    if (strcmp(found, expected))
        fprintf(stderr, "found \"%s\", not \"%s\"\n", found, expected), exit(1);
}

static void count_active(void *context, const madstack_port *port)
{
    (void)context;
    count += port->peer.guid != 0 && madstack_port_info_state(port->port_info) == MADSTACK_PORT_STATE_ACTIVE;
    if (!strcmp(port->end.description, "ca3"))
        CHECK(port->hops > 1 && port->route[0] == 1 && madstack_node_info_node_guid(port->node_info) == port->end.guid);
}

static void add_discards(void *context, const madstack_port_counter *counter)
{
    (void)context;
    count += strcmp(counter->name, "PortXmitDiscards") ? 0 : (int)counter->value;
}

static void a_sweep_and_its_counters_show_what_is_wrong(void)
{
    struct box b = simulate(NULL, "loss=0.1, counter=ca3:1:PortXmitDiscards:150,clock=frozen", "ca7");
    madstack_subnet_config small = limits;
    OK(discover(&b, &limits));
    count = 0;
    OK(madstack_list_ports(b.subnet, count_active, NULL));
    EQUAL(count, 14);
    finds(&b, "");
    EQUAL(madstack_list_counters(b.subnet, add_discards, NULL), MADSTACK_E_STALE);
    EQUAL(madstack_read_counters(b.subnet, b.counter_memory, 8 * MADSTACK_COUNTER_WORDS(15)), MADSTACK_E_SIZE);
    OK(madstack_read_counters(b.subnet, b.counter_memory, counter_bytes));
    finds(&b, "errors switch1:3 ca3:1 PortXmitDiscards;");

    /* Another program resets it, and it rises again. */
    OK(madstack_sim_apply(b.sim, MADSTACK_SIM_FAULT, "counter=ca3:1:PortXmitDiscards:7"));
    OK(madstack_read_counters(b.subnet, b.counter_memory, counter_bytes));
    count = 0;
    OK(madstack_list_counters(b.subnet, add_discards, NULL));
    EQUAL(count, 157);
    OK(madstack_zero_counters(b.subnet));
    finds(&b, "");
    EQUAL(madstack_read_counters(b.subnet, b.subnet_memory, 8 * MADSTACK_COUNTER_WORDS(16)), MADSTACK_E_CLAIMED);
    EQUAL(madstack_discover(b.stack, b.memory, sweep_bytes, &limits, &b.subnet), MADSTACK_E_CLAIMED);

    OK(madstack_sim_apply(b.sim, MADSTACK_SIM_FAULT, "mute=ca2"));
    EQUAL(discover(&b, &limits), MADSTACK_E_INCOMPLETE);
    finds(&b, "unreachable switch1:2 :0 ;");
    small.node_count = 3;
    EQUAL(discover(&b, &small), MADSTACK_E_SIZE);
    OK(madstack_next_event(b.stack, &event));
    EQUAL(event.kind, MADSTACK_EVENT_CLOCK_FAULT);
    finish(&b);
}

static void a_subnet_does_not_outlive_its_stack(void)
{
    const madstack_config config = {sizeof config, .slot_count = 2, .agent_count = 2, .inbox = 1};
    static uint64_t memory[MADSTACK_WORDS(2, 2, 1, 0)];
    madstack_os os = {.size = sizeof os};
    madstack_link link = {.size = sizeof link};
    struct box b = {0};
    OK(madstack_sim_open(NULL, NULL, NULL, &os, &link, &b.sim));
    OK(madstack_open(memory, sizeof memory, &config, &os, &link, &b.stack));
    OK(discover(&b, &limits));
    OK(madstack_close(b.stack));
    OK(madstack_open(memory, sizeof memory, &config, &os, &link, &b.stack));
    EQUAL(madstack_health(b.subnet, note, NULL), MADSTACK_E_STALE);
    finish(&b);
}

static void the_manager_works_in_a_loop_of_the_callers_own_and_stops_cleanly(void)
{
    struct box b = simulate("fat-tree:4:3", "loss=0.1", NULL);
    madstack_subnet_config small = limits;
    madstack_subnet *other;
    uint64_t limit;
    small.switch_count = 19;
    manage(&b, &small);
    EQUAL(madstack_manage_wait(b.subnet, &report), MADSTACK_E_SIZE);
    OK(madstack_manage_stop(b.subnet));
    EQUAL(madstack_manage_stop(b.subnet), MADSTACK_E_STALE);

    EQUAL(madstack_manage(b.stack, b.subnet_memory, manager_bytes - 1, &limits, &other), MADSTACK_E_SIZE);
    manage(&b, &limits);
    EQUAL(madstack_manage(b.stack, b.subnet_memory, manager_bytes, &limits, &other), MADSTACK_E_CLAIMED);
    EQUAL(madstack_discover(b.stack, b.subnet_memory, manager_bytes, &limits, &other), MADSTACK_E_CLAIMED);
    OK(madstack_manage_wait(b.subnet, &report));
    CHECK(report.nodes == 36 && report.switches == 20 && report.active_ports == 96);
    finds(&b, "");
    EQUAL(madstack_close(b.stack), MADSTACK_E_NOT_IDLE);

    OK(madstack_sim_apply(b.sim, MADSTACK_SIM_POWER_OFF, "ca5"));
    EQUAL(madstack_run(b.stack, 60000, &event), MADSTACK_NO_EVENT);
    OK(madstack_manage_wait(b.subnet, &report));
    EQUAL(report.nodes, 35);

    /* It is stopped with requests outstanding, whose ends are not the caller's. */
    OK(madstack_manage_stop(b.subnet));
    manage(&b, &limits);
    for (int turn = 0; turn < 9; turn++) {
        OK(madstack_poll(b.stack, MADSTACK_WAKEUP_SPURIOUS, &limit));
        EQUAL(madstack_next_event(b.stack, &event), MADSTACK_NO_EVENT);
    }
    CHECK(limit != MADSTACK_WAIT_FOREVER);
    OK(madstack_manage_stop(b.subnet));
    EQUAL(madstack_run(b.stack, 5000, &event), MADSTACK_NO_EVENT);
    finish(&b);
}

static uint8_t last[MADSTACK_NODE_RECORD_BYTES];

static void keep(void *length, const uint8_t *record) { memcpy(last, record, (size_t)length), count++; }

static void the_administrator_gives_nodes_paths_and_groups(void)
{
    struct box b = simulate("fat-tree:4:2", "loss=0.05", "ca7"), bare = simulate(NULL, NULL, NULL);
    uint8_t record[MADSTACK_NODE_RECORD_BYTES] = {0};
    madstack_sa_query query = {.size = sizeof query};
    count = 0;
    OK(madstack_sa_nodes(b.stack, &query, keep, (void *)MADSTACK_NODE_RECORD_BYTES));
    EQUAL(count, 14);
    const uint16_t far = madstack_node_record_lid(last);
    EQUAL(madstack_sa_nodes(bare.stack, &query, NULL, NULL), MADSTACK_E_INCOMPLETE);

    OK(get(&b, MADSTACK_ATTRIBUTE_NODE_INFO, ""));
    madstack_node_info_set_node_guid(record + MADSTACK_NODE_RECORD_INFO, madstack_node_info_node_guid(MADSTACK_SMP_DATA(event.packet)));
    query.method = MADSTACK_SA_GET, query.mask = MADSTACK_NODE_BY_GUID;
    EQUAL(madstack_sa_nodes(b.stack, &query, NULL, NULL), MADSTACK_E_NULL);
    query.record = record;
    OK(madstack_sa_nodes(b.stack, &query, keep, (void *)MADSTACK_NODE_RECORD_BYTES));
    EQUAL(strcmp((char *)last + MADSTACK_NODE_RECORD_DESCRIPTION, "ca1"), 0);
    const uint16_t own = madstack_node_record_lid(last);
    madstack_node_record_set_lid(record, 999), query.mask = MADSTACK_NODE_BY_LID;
    count = 0;
    OK(madstack_sa_nodes(b.stack, &query, keep, NULL));
    EQUAL(count, 0);
    query.method = MADSTACK_SA_DELETE;
    EQUAL(madstack_sa_nodes(b.stack, &query, NULL, NULL), MADSTACK_E_REFUSED);
    query.method = MADSTACK_SA_GET;

    madstack_path_record_set_source_lid(record, own), madstack_path_record_set_destination_lid(record, far);
    query.mask = MADSTACK_PATH_BY_LIDS;
    OK(madstack_sa_paths(b.stack, &query, keep, (void *)MADSTACK_PATH_RECORD_BYTES));
    memset(record, 0, sizeof record), memcpy(record + MADSTACK_PATH_RECORD_GIDS, last + MADSTACK_PATH_RECORD_GIDS, 32);
    query.mask = MADSTACK_PATH_BY_GIDS;
    OK(madstack_sa_paths(b.stack, &query, keep, (void *)MADSTACK_PATH_RECORD_BYTES));
    CHECK(madstack_path_record_destination_lid(last) == far && madstack_path_record_reversible(last));

    memset(record, 0, sizeof record);
    memcpy(record, "\xff\x12\x40\x1b\xff\xff\0\0\0\0\0\0\xff\xff\xff\xff", 16);
    memcpy(record + 16, last + MADSTACK_PATH_RECORD_GIDS + 16, 16);
    madstack_member_record_set_join_state(record, 1);
    query.method = MADSTACK_SA_SET, query.mask = MADSTACK_MEMBER_JOIN;
    OK(madstack_sa_members(b.stack, &query, keep, (void *)MADSTACK_MEMBER_RECORD_BYTES));
    EQUAL(madstack_member_record_lid(last), 0xc000);
    finish(&b), finish(&bare);
}

/* Two stacks on one line. It takes few bytes at a time, and the far stack runs when the near one waits. */
static struct line {
    uint8_t bytes[4096];
    size_t written, taken;
} lines[2];
static struct box ends[2];
static uint64_t now_ms;

static int32_t read_line(void *side, uint8_t *bytes, size_t room)
{
    struct line *line = &lines[side == NULL];
    size_t at = 0;
    while (at < room && line->taken < line->written)
        bytes[at++] = line->bytes[line->taken++ % 4096];
    return (int32_t)at;
}

static int32_t write_line(void *side, const uint8_t *bytes, size_t length)
{
    static int is_full;
    struct line *line = &lines[side != NULL];
    size_t at = 0;
    is_full = !is_full;
    while (!is_full && at < length && at < 100)
        line->bytes[line->written++ % 4096] = bytes[at++];
    return (int32_t)at;
}

static uint64_t read_clock(void *context) { return (void)context, now_ms; }
static void do_nothing(void *context) { (void)context; }

static int32_t run_far_end(void *context, uint64_t limit)
{
    EQUAL(madstack_run(ends[1].stack, 0, &event), MADSTACK_NO_EVENT);
    return (void)context, (void)limit, now_ms++, MADSTACK_WAKEUP_SPURIOUS;
}

static const madstack_os slow = {sizeof slow, .counter_bits = 64, .rate_ticks = 1000, .ticks = read_clock, .wait = run_far_end, .wake = do_nothing};

static void a_manager_brings_up_an_agent_across_a_serial_line(void)
{
    static uint64_t serial[2][MADSTACK_SERIAL_WORDS], sma[2][MADSTACK_SMA_WORDS];
    for (size_t side = 0; side < 2; side++) {
        const madstack_uart uart = {sizeof uart, 1, (void *)side, read_line, write_line};
        madstack_node node = {sizeof node, .description = side ? "far\x1b[2J\xe2\x80\xae" : "near"};
        madstack_link link = {.size = sizeof link};
        EQUAL(madstack_serial_open(serial[side], sizeof serial[side] - 1, &uart, &link), MADSTACK_E_SIZE);
        EQUAL(madstack_sma_open(sma[side], sizeof sma[side], &node, &link), MADSTACK_E_NULL);
        OK(madstack_serial_open(serial[side], sizeof serial[side], &uart, &link));
        EQUAL(madstack_sma_open(sma[side], sizeof sma[side], &node, &link), MADSTACK_E_INVALID);
        node.guid = 0x0200000000000001 + side;
        OK(madstack_sma_open(sma[side], sizeof sma[side], &node, &link));
        EQUAL(madstack_sma_open(sma[side], sizeof sma[side], &node, &link), MADSTACK_E_INVALID);
        EQUAL(madstack_serial_open(serial[side], sizeof serial[side], &uart, &link), MADSTACK_E_INVALID);
        open_on(&ends[side], &slow, &link);
    }
    OK(discover(&ends[0], &limits));
    finds(&ends[0], "inactive_link near:1 far?[2J?:1 ;no_manager :0 :0 ;");
    manage(&ends[0], &limits);
    OK(madstack_manage_wait(ends[0].subnet, &report));
    EQUAL(report.active_ports, 2);
    OK(madstack_read_counters(ends[0].subnet, ends[0].counter_memory, counter_bytes));
    finds(&ends[0], "");
    OK(madstack_manage_stop(ends[0].subnet));
    finish(&ends[0]), finish(&ends[1]);
}

static uint64_t tenfold(void *context) { return (void)context, 10 * now_ms++; }
static uint64_t reference(void *context) { return (void)context, 1000000 * now_ms++; }
static int is_raised;
static void raise_event(void *context) { (void)context, is_raised = 1; }

static int32_t pass_time(void *context, uint64_t limit)
{
    if ((void)context, is_raised)
        return is_raised = 0, MADSTACK_WAKEUP_EVENT;
    return now_ms += limit, MADSTACK_WAKEUP_ELAPSED;
}

static void note_rate(void *context, const char *check, uint32_t verdict)
{
    if ((void)context, !strcmp(check, "rate"))
        count = (int)verdict;
}

static void a_clock_that_is_wrong_tenfold_never_looks_like_a_pass(void)
{
    const madstack_os os = {sizeof os, .counter_bits = 64, .rate_ticks = 1000, .step = 100, .ticks = tenfold, .wait = pass_time, .wake = raise_event};
    uint32_t counts[3];
    madstack_rig rig = {sizeof rig, .verdict = note_rate, .counts = counts};
    EQUAL(madstack_check_os(&os, &rig), MADSTACK_E_UNPROVEN);
    CHECK(count == MADSTACK_CHECK_SKIPPED && counts[MADSTACK_CHECK_FAILED] == 0 && counts[0] + counts[1] == 20);
    rig.reference_ns = reference;
    EQUAL(madstack_check_os(&os, &rig), MADSTACK_E_KIT);
    CHECK(count == MADSTACK_CHECK_FAILED && counts[MADSTACK_CHECK_FAILED] == 1);
}

static void bad_simulations_are_refused(void)
{
    madstack_os os = {.size = sizeof os};
    madstack_link link = {.size = sizeof link};
    madstack_sim *sim;
    EQUAL(madstack_sim_open("fat-tree:3:9", NULL, NULL, &os, &link, &sim), MADSTACK_E_INVALID);
    EQUAL(madstack_sim_open(NULL, "loss=2", NULL, &os, &link, &sim), MADSTACK_E_INVALID);
    EQUAL(madstack_sim_open(NULL, NULL, NULL, NULL, &link, &sim), MADSTACK_E_NULL);
    OK(madstack_sim_open(NULL, NULL, NULL, &os, &link, &sim));
    EQUAL(madstack_sim_apply(sim, MADSTACK_SIM_PULL, "nobody:1"), MADSTACK_E_INVALID);
    EQUAL(madstack_sim_apply(sim, MADSTACK_SIM_PULL, NULL), MADSTACK_E_NULL);
    EQUAL(madstack_sim_apply(sim, 99, "ca1"), MADSTACK_E_INVALID);
    OK(madstack_sim_close(sim));
    EQUAL(madstack_sim_close(sim), MADSTACK_E_STALE);
    EQUAL(madstack_health(NULL, note, NULL), MADSTACK_E_NULL);
    EQUAL(madstack_health((madstack_subnet *)&os, note, NULL), MADSTACK_E_STALE);
}

int main(void)
{
    RUN(a_call_names_its_end_and_leaves_other_events);
    RUN(a_sweep_and_its_counters_show_what_is_wrong);
    RUN(a_subnet_does_not_outlive_its_stack);
    RUN(the_manager_works_in_a_loop_of_the_callers_own_and_stops_cleanly);
    RUN(the_administrator_gives_nodes_paths_and_groups);
    RUN(a_manager_brings_up_an_agent_across_a_serial_line);
    RUN(a_clock_that_is_wrong_tenfold_never_looks_like_a_pass);
    RUN(bad_simulations_are_refused);
    return 0;
}
