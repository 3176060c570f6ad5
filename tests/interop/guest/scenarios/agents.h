/* Registering and unregistering. */

static void overlap(void)
{
    int port = open_port();
    struct umad_reg_attr first = claim(1 << GET | 1 << SET, PLAIN), vendor = first, version = first;
    new_server(PLAIN);
    vendor.oui ^= 0x8000;
    version.mgmt_class_version++;
    say("overlap %s", name_of(try_claim(port, first)));
    say("disjoint %s", name_of(try_claim(port, claim(1 << SET, PLAIN))));
    say("other OUI %s", name_of(try_claim(port, vendor)));
    say("other version %s", name_of(try_claim(port, version)));
}

/* Registers up to 40 agents, each `step` OUIs on from the last. */
static void register_many(int step)
{
    struct umad_reg_attr attributes = claim(step << GET, PLAIN);
    int port = open_port(), count = 0, error = 0;
    for (; count < 40 && !(error = try_claim(port, attributes)); count++)
        attributes.oui += step << 8;
    say("%d then %s", count, name_of(error));
}

static void agent_limit(void)
{
    register_many(0);
}

static void oui_limit(void)
{
    register_many(1);
}

static void say_claim(int class, int version, uint32_t vendor, int rmpp, uint64_t methods)
{
    struct umad_reg_attr attributes = claim(methods, rmpp);
    attributes.mgmt_class = class;
    attributes.mgmt_class_version = version;
    attributes.oui = vendor;
    say("%s", name_of(try_claim(open_port(), attributes)));
}

static void class_versions(void)
{
    say_claim(VENDOR, 0x82, oui, PLAIN, 1 << GET);
    say_claim(VENDOR, 0x83, oui, PLAIN, 1 << GET);
}

static void bad_claims(void)
{
    say_claim(VENDOR, 1, 0, PLAIN, 1 << GET);
    say_claim(0x09, 1, 0, RMPP, 1 << GET);
    say_claim(VENDOR, 1, oui, 2, 1 << GET);
    say_claim(0x50, 1, oui, PLAIN, 1 << GET);
}

static void claim_cm(void)
{
    say_claim(UMAD_CLASS_CM, 2, 0, PLAIN, 1 << SEND);
}

static void claim_smp(void)
{
    say_claim(UMAD_CLASS_SUBN_DIRECTED_ROUTE, 1, 0, PLAIN, 0);
}

static void unregister_sending(void)
{
    End client = new_client(PLAIN), server = new_server(PLAIN);
    for (int tid = 0; tid < 5; tid++) {
        compose(GET, tid);
        post(client, MAD, BRIEF_MS, 10000);
    }
    REQUIRE(umad_unregister(client.port, client.agent) == 0);
    drain(server);
    say("%s", receive_within(server, 2 * BRIEF_MS) ? "retries go on" : "retries stop");
    say_messages(client);
}

static void unregister_unread(void)
{
    End client = new_client(PLAIN), server = new_server(PLAIN);
    compose(GET, 1);
    post(client, MAD, 0, 0);
    settle();
    REQUIRE(umad_unregister(server.port, server.agent) == 0);
    REQUIRE(join(server.port, claim(0, PLAIN)).agent == server.agent);
    say_messages(server);
}
