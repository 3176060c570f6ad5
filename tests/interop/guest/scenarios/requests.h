/* Timeouts, retries, matching and TIDs. */

static const uint64_t MARKED_TID = 0xaabbccdd00000001;

static const char *high_half(void)
{
    return be64toh(in->mad_hdr.tid) == MARKED_TID ? "kept" : "replaced";
}

/* Leaves a request waiting, and its reply composed. */
static void ask(End client, End server, uint64_t tid, int timeout_ms)
{
    compose(GET, tid);
    post(client, MAD, timeout_ms, 0);
    receive(server);
    compose_reply();
}

static void retries(void)
{
    End client = new_client(PLAIN), server = new_server(PLAIN);
    long start = now_ms();
    compose(GET, 1);
    post(client, MAD, BRIEF_MS, 3);
    receive(client);
    say_message();
    say("%s", now_ms() - start >= 4 * BRIEF_MS ? "not early" : "early");
    int copies = 0;
    for (uint64_t tid = in->mad_hdr.tid; settle(), receive_within(server, 0);)
        copies += in->mad_hdr.tid == tid;
    say("%d copies", copies);
}

static void time_out(void)
{
    End client = new_client(PLAIN);
    compose(SEND, MARKED_TID);
    post(client, MAD, 20, 1);
    receive(client);
}

static void timeout_record(void)
{
    time_out();
    say("%d bytes, TID %s", in_length, high_half());
    say("timeout %u, retries %u", in_umad->timeout_ms, in_umad->retries);
}

static void timeout_length_field(void)
{
    time_out();
    say("%u", in_umad->length);
}

static void no_timeout(void)
{
    End client = new_client(PLAIN), server = new_server(PLAIN);
    compose(GET, 1);
    post(client, MAD, 0, 3);
    receive(server);
    compose_reply();
    post(server, MAD, 0, 0);
    say_messages(client);
    say_messages(server);
}

static void late_response(void)
{
    End client = new_client(PLAIN), server = new_server(PLAIN);
    ask(client, server, 1, 20);
    receive(client);
    say_message();
    post(server, MAD, 0, 0);
    say_messages(client);
}

static void duplicate_response(void)
{
    End client = new_client(PLAIN), server = new_server(PLAIN);
    ask(client, server, 1, FOREVER_MS);
    for (int copy = 0; copy < 2; copy++) {
        post(server, MAD, 0, 0);
        say_messages(client);
    }
}

static void matching(void)
{
    static const struct {
        const char *name;
        int offset;
    } changes[] = {{"TID", 15},  {"class", 1}, {"attribute", 17}, {"method", 3},
                   {"OUI", 39}, {"version", 2}, {"status", 5}};
    End client = new_client(PLAIN), server = new_server(PLAIN);
    for (size_t at = 0; at < sizeof changes / sizeof *changes; at++) {
        ask(client, server, at << 8, FOREVER_MS);
        ((uint8_t *)out)[changes[at].offset] += 1;
        post(server, MAD, 0, 0);
        say("other %s %s", changes[at].name, drain(client) ? "taken" : "dropped");
    }
}

static void duplicate_tid(void)
{
    End client = new_client(PLAIN), other = join(client.port, claim(0, PLAIN));
    compose(SEND, 1);
    post(client, MAD, FOREVER_MS, 0);
    say("same %s", name_of(try_post(client, MAD, FOREVER_MS, 0)));
    compose(SEND, MARKED_TID);
    say("other high half %s", name_of(try_post(client, MAD, FOREVER_MS, 0)));
    say("other agent %s", name_of(try_post(other, MAD, FOREVER_MS, 0)));
    out->mad_hdr.mgmt_class++;
    say("other class %s", name_of(try_post(client, MAD, FOREVER_MS, 0)));
    compose(SEND, 1);
    umad_set_addr(out_umad, local.base_lid ? local.base_lid + 1 : 0, 2, 0, UMAD_QKEY);
    say("other destination %s", name_of(try_post(client, MAD, FOREVER_MS, 0)));
}

static void tid_high_half(void)
{
    End client = new_client(PLAIN);
    End server = join(open_port(), claim(1 << GET | 1 << SET | 1 << SEND | 1 << TRAP, PLAIN));
    const int methods[] = {GET, SET, SEND, TRAP};
    for (int at = 0; at < 4; at++) {
        compose(methods[at], MARKED_TID);
        post(client, MAD, at == 3 ? FOREVER_MS : 0, 0);
        receive(server);
        say("method %d %s", methods[at], high_half());
        settle();
    }
    /* It can reach the Trap's sender only if its TID is left alone. */
    compose_reply();
    out->mad_hdr.method = TRAP_REPRESS;
    post(server, MAD, 0, 0);
    receive(client);
    say("method %d comes back with it %s", in->mad_hdr.method, high_half());
}

static void unserved_get(void)
{
    End client = new_client(PLAIN);
    new_server(PLAIN);
    /* The class, the version, the method and the OUI. */
    const int offsets[] = {1, 2, 3, 37};
    for (int at = 0; at < 4; at++) {
        compose(GET, at);
        fill_request((uint8_t *)out + HEADERS, MAD - HEADERS);
        ((uint8_t *)out)[offsets[at]] += 1;
        post(client, MAD, FOREVER_MS, 0);
        receive(client);
        bool is_echo = !memcmp((uint8_t *)in + 16, (uint8_t *)out + 16, MAD - 16);
        say("%#x %s", be16toh(in->mad_hdr.status), is_echo ? "echoed" : "changed");
    }
}

static void unserved_others(void)
{
    End client = new_client(PLAIN);
    const int methods[] = {SEND, TRAP, GET_TABLE, GET, GET};
    for (int at = 0; at < 5; at++) {
        compose(methods[at], at);
        out->mad_hdr.base_version = at == 3 ? 2 : 1;
        out->mad_hdr.mgmt_class = at == 4 ? UMAD_CLASS_SUBN_LID_ROUTED : VENDOR;
        post(client, MAD, FOREVER_MS, 0);
        say_messages(client);
    }
}

static void send_lengths(void)
{
    End client = new_client(PLAIN), server = new_server(PLAIN);
    const int lengths[] = {23, 24, 35, 36, 40, 100, 256, 257, 1000};
    for (int at = 0; at < 9; at++) {
        compose(GET, at);
        int error = try_post(client, lengths[at], 0, 0);
        if (error)
            say("%d %s", lengths[at], name_of(error));
        else
            receive(server), say("%d as %d", lengths[at], in_length);
    }
}
