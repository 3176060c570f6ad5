/* RMPP. A PLAIN agent sees and sends each packet, so it can play any peer. */

enum { DATA = 1, ACK, STOP, ABORT };
enum { ACTIVE = 1, FIRST = 2, LAST = 4 };
enum { PER_SEGMENT = MAD - HEADERS, PAYLOAD = PER_SEGMENT + 4 };

static void set_rmpp(int type, int flags, uint32_t segment, uint32_t length_or_window)
{
    out->rmpp_hdr = (struct umad_rmpp_hdr){
        .rmpp_version = 1,
        .rmpp_type = type,
        .rmpp_rtime_flags = ACTIVE | flags,
        .seg_num = htobe32(segment),
        .paylen_newwin = htobe32(length_or_window),
    };
}

static void post_message(End end, int size, int timeout_ms, int retries)
{
    set_rmpp(DATA, 0, 0, 0);
    fill_request((uint8_t *)out + HEADERS, size);
    post(end, HEADERS + size, timeout_ms, retries);
}

/* Segment `number` of a Get that has `count` full ones. */
static void post_segment(End end, uint64_t tid, int number, int count)
{
    int flags = (number == 1 ? FIRST : 0) | (number == count ? LAST : 0);
    compose(GET, tid);
    set_rmpp(DATA, flags, number, number == count ? PAYLOAD : number == 1 ? count * PAYLOAD : 0);
    post(end, MAD, 0, 0);
}

/* Answers the packet last received. */
static void post_ack(End end, int segment, int window)
{
    compose_reply();
    set_rmpp(ACK, 0, segment, window);
    post(end, MAD, 0, 0);
}

static void describe_packet(char text[32])
{
    const struct umad_rmpp_hdr *rmpp = &in->rmpp_hdr;
    unsigned segment = be32toh(rmpp->seg_num), word = be32toh(rmpp->paylen_newwin);
    if (rmpp->rmpp_type == DATA)
        snprintf(text, 32, "DATA %u/%u", segment, word);
    else if (rmpp->rmpp_type == ACK)
        snprintf(text, 32, "ACK %u/%u", segment, word);
    else
        snprintf(text, 32, "%s %u", rmpp->rmpp_type == STOP ? "STOP" : "ABORT", rmpp->rmpp_status);
}

/* Names the packets that have come. Repeats depend on timing, so each is named once. */
static void say_packets(End end, bool with_data)
{
    char seen[16][32];
    int count = 0;
    for (settle(); count < 16 && receive_within(end, 0);) {
        describe_packet(seen[count]);
        int at = 0;
        while (strcmp(seen[at], seen[count]))
            at++;
        if (at == count && (with_data || in->rmpp_hdr.rmpp_type != DATA))
            say("%s", seen[count++]);
    }
    if (count == 0)
        say("nothing");
}

static void await_segment(End end, unsigned number)
{
    do
        receive(end);
    while (in->rmpp_hdr.rmpp_type != DATA || be32toh(in->rmpp_hdr.seg_num) != number);
}

/* Has `client` send 1,000 bytes, and gives the peer that has the first segment. */
static End begin_transfer(End client, int timeout_ms, int retries)
{
    End peer = new_server(PLAIN);
    compose(GET, 1);
    post_message(client, 1000, timeout_ms, retries);
    await_segment(peer, 1);
    return peer;
}

static void finish_transfer(End peer)
{
    post_ack(peer, 1, 65);
    await_segment(peer, 5);
    post_ack(peer, 5, 65);
}

static void sizes(void)
{
    End client = new_client(RMPP), server = new_server(RMPP);
    const int sizes[] = {0, 1, 216, 217, 432, 1000, 14040, 14041, 30000, 1000000};
    for (int at = 0; at < 10; at++) {
        compose(GET, at);
        post_message(client, sizes[at], 0, 30);
        receive(server);
        REQUIRE(!memcmp((uint8_t *)in + HEADERS, (uint8_t *)out + HEADERS, sizes[at]));
        say("%d", in_length - HEADERS);
    }
}

static void windows(void)
{
    End peer = new_client(PLAIN);
    new_server(RMPP);
    for (int number = 1; number <= 140; number++) {
        post_segment(peer, 1, number, 140);
        if (number % 64 == 1)
            say_packets(peer, true);
    }
    post_segment(peer, 2, 1, 1);
    say_packets(peer, true);
}

static void say_payload_lengths(End peer)
{
    for (int number = 1; number <= 5; number++) {
        await_segment(peer, number);
        say("%u", be32toh(in->rmpp_hdr.paylen_newwin));
        if (number == 1 || number == 5)
            post_ack(peer, number, 65);
    }
}

static void payload_lengths(void)
{
    End client = new_client(RMPP), peer = new_server(PLAIN);
    compose(GET, 1);
    post_message(client, 1000, 0, 30);
    say_payload_lengths(peer);
}

static void sa_payload_lengths(void)
{
    struct umad_reg_attr sa = claim(1 << GET, PLAIN);
    sa.mgmt_class = UMAD_CLASS_SUBN_ADM;
    End client = new_client(RMPP), peer = join(open_port(), sa);
    compose(GET, 1);
    out->mad_hdr.mgmt_class = sa.mgmt_class;
    post_message(client, 16 + 1000, 0, 30);
    say_payload_lengths(peer);
}

static void short_read(void)
{
    End client = new_client(RMPP), server = new_server(RMPP);
    compose(GET, 1);
    post_message(client, 1000, 0, 30);
    int length = MAD;
    memset(in, 0, MAD);
    say("%s", name_of(-umad_recv(server.port, in_umad, &length, FOREVER_MS)));
    say("needs %d", length);
    say("start %s", memcmp(in->oui, out->oui, MAD - 37) ? "missing" : "copied");
    say_messages(server);
}

static void turnaround(void)
{
    End peer = begin_transfer(new_client(RMPP), FOREVER_MS, 30);
    finish_transfer(peer);
    say_packets(peer, false);
}

static void early_segment(void)
{
    End peer = new_client(PLAIN), server = new_server(RMPP);
    post_segment(peer, 1, 1, 3);
    drain(peer);
    for (int number = 3; number >= 2; number--) {
        post_segment(peer, 1, number, 3);
        say_packets(peer, true);
    }
    say_messages(server);
}

static void stray_segments(void)
{
    End peer = new_client(PLAIN);
    new_server(RMPP);
    const int numbers[] = {2, 1, 1};
    for (int at = 0; at < 3; at++) {
        post_segment(peer, 1, numbers[at], 3);
        say_packets(peer, true);
    }
}

static void bad_segments(void)
{
    End peer = new_client(PLAIN);
    new_server(RMPP);
    for (int fault = 0; fault < 3; fault++) {
        compose(GET, fault);
        set_rmpp(fault == 1 ? 9 : DATA, FIRST, fault == 0 ? 2 : 1, 0);
        out->rmpp_hdr.rmpp_version = fault == 2 ? 2 : 1;
        post(peer, MAD, 0, 0);
        say_packets(peer, true);
    }
}

static void answer_with_ack(int segment, int window)
{
    End peer = begin_transfer(new_client(RMPP), 0, 30);
    post_ack(peer, segment, window);
    say_packets(peer, false);
}

static void window_below_segment(void)
{
    answer_with_ack(1, 0);
}

static void ack_beyond_window(void)
{
    answer_with_ack(3, 65);
}

static void stop(void)
{
    End client = new_client(RMPP), peer = begin_transfer(client, FOREVER_MS, 30);
    compose_reply();
    set_rmpp(STOP, 0, 0, 0);
    out->rmpp_hdr.rmpp_status = 1;
    post(peer, MAD, 0, 0);
    say_messages(client);
}

static void no_ack(void)
{
    End client = new_client(RMPP), peer = begin_transfer(client, 0, 0);
    int repeats = 0;
    receive(client);
    say_message();
    for (settle(); receive_within(peer, 0) && in->rmpp_hdr.rmpp_type == DATA;)
        repeats++;
    say("%s", repeats ? "repeated" : "sent once");
    say("%s", in->rmpp_hdr.rmpp_type == ABORT ? "ABORT" : "no ABORT");
}

/* A response whose ACKs stop after the first. Its one wait of 2 s ends long before we give up. */
static void stall(void)
{
    End peer = new_client(PLAIN), server = new_server(RMPP);
    ask(peer, server, 1, FOREVER_MS);
    post_message(server, 1000, 2000, 0);
    await_segment(peer, 1);
    post_ack(peer, 1, 65);
    if (receive_within(server, 6000))
        say_message();
    else
        say("nothing");
}

static void unanswered(void)
{
    End client = new_client(RMPP), peer = begin_transfer(client, 2000, 1);
    finish_transfer(peer);
    drain(peer);
    receive(client);
    say_message();
    say("%s", drain(peer) ? "retried" : "not retried");
}

static void tid_reuse(void)
{
    End client = new_client(RMPP), server = new_server(RMPP);
    for (int size = 1000; size <= 1001; size++) {
        compose(GET, 1);
        post_message(client, size, 0, 30);
        settle();
        say_messages(server);
    }
}

static void false_length(void)
{
    End peer = new_client(PLAIN), server = new_server(RMPP);
    compose(GET, 1);
    set_rmpp(DATA, FIRST | LAST, 1, 999);
    post(peer, MAD, 0, 0);
    say_packets(peer, true);
    say_messages(server);
}
