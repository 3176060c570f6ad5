/* Claims, replies and RMPP, between two stacks. */
#include "fixture.h"

enum { GET_TABLE = 0x12, SA_HEADERS = 56, TABLE_BYTES = 3000 };

static struct fixture client, server;

static void connect(uint32_t client_flags)
{
    const madstack_agent_config asks = {sizeof asks, .flags = client_flags};
    const madstack_agent_config serves = {
        sizeof serves, MADSTACK_AGENT_RMPP, {1 << GET_TABLE, 1}, .mgmt_class = SA, .class_version = 1};
    set_up(&client), set_up(&server);
    client.peer = &server, server.peer = &client;
    OK(madstack_register(client.stack, &asks, &client.agent));
    OK(madstack_register(server.stack, &serves, &server.agent));
}

/* Runs both stacks until `f` has an event. */
static madstack_event exchange(struct fixture *f, uint32_t kind)
{
    madstack_event event = {.size = sizeof event};
    uint64_t limit;
    for (int turn = 0; turn < 100; turn++) {
        OK(madstack_poll(f->peer->stack, MADSTACK_WAKEUP_SPURIOUS, &limit));
        if (madstack_run(f->stack, 0, &event) == MADSTACK_OK)
            break;
    }
    EQUAL(event.kind, kind);
    return event;
}

static madstack_status answer_with(const void *table, size_t bytes)
{
    madstack_event asked = exchange(&server, MADSTACK_EVENT_RECEIVED);
    const madstack_request reply = {
        sizeof reply, MADSTACK_SEND_RMPP, .packet = &asked.packet, .data = table, .data_bytes = bytes};
    EQUAL(asked.agent, server.agent);
    OK(madstack_make_response(&asked.packet, 0));
    return madstack_send(server.stack, server.agent, &reply, NULL);
}

static void a_table_crosses_by_rmpp(void)
{
    static uint8_t table[TABLE_BYTES], copy[TABLE_BYTES];
    for (size_t i = 0; i < sizeof table; i++)
        table[i] = (uint8_t)(i % 251);

    connect(MADSTACK_AGENT_RMPP);
    ask(&client, gmp(SA, GET_TABLE));
    OK(answer_with(table, sizeof table));
    EQUAL(exchange(&client, MADSTACK_EVENT_ANSWERED).message_bytes, SA_HEADERS + sizeof table);
    OK(madstack_read(client.stack, SA_HEADERS, copy, sizeof copy));
    EQUAL(memcmp(copy, table, sizeof table), 0);
    EQUAL(madstack_read(client.stack, SA_HEADERS + 1, copy, sizeof copy), MADSTACK_E_SIZE);
    exchange(&server, MADSTACK_EVENT_SENT);
    tear_down(&client), tear_down(&server);
}

static void a_table_that_is_empty_is_sent_and_one_too_large_is_refused(void)
{
    static uint8_t huge[BUFFER_BYTES + 1];
    connect(MADSTACK_AGENT_RMPP);
    ask(&client, gmp(SA, GET_TABLE));
    OK(answer_with(NULL, 0));
    EQUAL(exchange(&client, MADSTACK_EVENT_ANSWERED).message_bytes, SA_HEADERS);
    exchange(&server, MADSTACK_EVENT_SENT);

    /* Method 64 is the first of the second word of the claim. */
    ask(&client, gmp(SA, 64));
    EQUAL(answer_with(huge, sizeof huge), MADSTACK_E_NO_BUFFER);
    client.peer = NULL;
    expect(&client, MADSTACK_EVENT_TIMED_OUT);
    tear_down(&client), tear_down(&server);
}

static void both_ends_hear_of_an_abort(void)
{
    static uint8_t table[BUFFER_BYTES];
    connect(MADSTACK_AGENT_RMPP);
    ask(&client, gmp(SA, GET_TABLE));
    /* The receiver needs room for the headers too. */
    OK(answer_with(table, sizeof table));
    EQUAL(exchange(&client, MADSTACK_EVENT_FAILED).error, MADSTACK_E_ABORTED);
    EQUAL(exchange(&server, MADSTACK_EVENT_FAILED).error, MADSTACK_E_PEER_ABORTED);
    tear_down(&client), tear_down(&server);
}

/* Answers a request wrongly in one byte, or from the wrong LID, and expects the outcome `kind`. */
static void miss(uint32_t flags, int byte, int lid, uint32_t kind)
{
    connect(flags);
    client.peer = NULL;
    ask(&client, gmp(PERFORMANCE, GET));
    expect_nothing(&client, 0);
    OK(madstack_make_response(&client.sent, 0));
    client.sent.mad[byte]++, client.sent.peer.lid = (uint16_t)lid;
    OK(madstack_deliver(client.stack, &client.sent));
    expect(&client, kind);
    tear_down(&client), tear_down(&server);
}

static void only_the_answer_ends_a_request_unless_any_reply_may(void)
{
    enum { ATTRIBUTE = 17, MODIFIER = 23, ASKED = 9, STRANGER = 10, UNKNOWN = 0 };
    miss(0, DATA, ASKED, MADSTACK_EVENT_ANSWERED);
    miss(0, ATTRIBUTE, ASKED, MADSTACK_EVENT_TIMED_OUT);
    miss(0, MODIFIER, ASKED, MADSTACK_EVENT_TIMED_OUT);
    miss(0, DATA, STRANGER, MADSTACK_EVENT_TIMED_OUT);
    miss(0, DATA, UNKNOWN, MADSTACK_EVENT_ANSWERED);
    miss(MADSTACK_AGENT_CHECK_RESPONDER, DATA, UNKNOWN, MADSTACK_EVENT_TIMED_OUT);
    miss(MADSTACK_AGENT_ANY_REPLY, MODIFIER, STRANGER, MADSTACK_EVENT_ANSWERED);
}

static void bad_claims_are_refused(void)
{
    madstack_agent_config claim = {sizeof claim, .methods = {1 << GET}, .mgmt_class = 0x30};
    madstack_agent_id agent;
    set_up(&server);
    EQUAL(madstack_register(server.stack, &claim, &agent), MADSTACK_E_CLASS);
    claim.oui = 0x001405, claim.flags = 8;
    EQUAL(madstack_register(server.stack, &claim, &agent), MADSTACK_E_UNSUPPORTED);
    claim.flags = MADSTACK_AGENT_CHECK_RESPONDER | MADSTACK_AGENT_ANY_REPLY;
    EQUAL(madstack_register(server.stack, &claim, &agent), MADSTACK_E_INVALID);
    claim.flags = 0;
    OK(madstack_register(server.stack, &claim, &agent));
    EQUAL(madstack_register(server.stack, &claim, &agent), MADSTACK_E_CLAIMED);
    claim.methods[0] = 1 << SET;
    EQUAL(madstack_register(server.stack, &claim, &agent), MADSTACK_E_FULL);
    tear_down(&server);
}

int main(void)
{
    RUN(a_table_crosses_by_rmpp);
    RUN(a_table_that_is_empty_is_sent_and_one_too_large_is_refused);
    RUN(both_ends_hear_of_an_abort);
    RUN(only_the_answer_ends_a_request_unless_any_reply_may);
    RUN(bad_claims_are_refused);
    return 0;
}
