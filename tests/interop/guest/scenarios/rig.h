/* Agents on one port that send to that same port, and the words for what they receive. */
#include <endian.h>
#include <errno.h>
#include <infiniband/umad.h>
#include <infiniband/umad_types.h>
#include <stdarg.h>
#include <stdbool.h>
#include <string.h>
#include <time.h>

#include "../peer.h"

enum { VENDOR = 0x30, UNSERVED = 0x4f, HEADERS = 40, MAD = 256, LONGEST = HEADERS + 1000000 };
enum { GET = 1, SET = 2, SEND = 3, TRAP = 5, TRAP_REPRESS = 7, GET_TABLE = 0x12, RESPONSE = 0x80 };
enum { PLAIN, RMPP };
/* Only a hang lasts FOREVER. */
enum { BRIEF_MS = 200, FOREVER_MS = 100000 };

typedef struct {
    int port, agent;
} End;

static umad_port_t local;
/* Each scenario has its own, so that it gets no leftovers of another's. */
static uint32_t oui;
static int ports[16], port_count;
static bool has_said;

static ib_user_mad_t *out_umad, *in_umad;
static struct umad_vendor_packet *out, *in;
static int in_length;

static void __attribute__((format(printf, 1, 2))) say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs(has_said ? ", " : "", stdout);
    vprintf(format, arguments);
    va_end(arguments);
    has_said = true;
}

static const char *name_of(int error)
{
    return error ? strerrorname_np(error) : "ok";
}

static long now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static int open_port(void)
{
    int port = umad_open_port(NULL, 0);
    REQUIRE(port >= 0);
    return ports[port_count++] = port;
}

static struct umad_reg_attr claim(uint64_t methods, int rmpp)
{
    return (struct umad_reg_attr){
        .mgmt_class = VENDOR,
        .mgmt_class_version = 1,
        .method_mask = {methods},
        .oui = oui,
        .rmpp_version = rmpp,
    };
}

static int try_claim(int port, struct umad_reg_attr attributes)
{
    uint32_t agent;
    return umad_register2(port, &attributes, &agent);
}

static End join(int port, struct umad_reg_attr attributes)
{
    uint32_t agent;
    REQUIRE(umad_register2(port, &attributes, &agent) == 0);
    return (End){port, (int)agent};
}

static End new_client(int rmpp)
{
    return join(open_port(), claim(0, rmpp));
}

static End new_server(int rmpp)
{
    return join(open_port(), claim(1 << GET, rmpp));
}

/* A port with no LID is on RoCE. */
static void address_self(ib_user_mad_t *umad)
{
    memset(umad, 0, sizeof *umad);
    umad_set_addr(umad, local.base_lid, 1, 0, UMAD_QKEY);
    umad->addr.grh_present = local.base_lid == 0;
    umad->addr.hop_limit = 64;
    memcpy(umad->addr.gid, &local.gid_prefix, 8);
    memcpy(umad->addr.gid + 8, &local.port_guid, 8);
}

static void write_header(struct umad_vendor_packet *mad, int method, uint64_t tid)
{
    *mad = (struct umad_vendor_packet){
        .mad_hdr = {.base_version = 1, .mgmt_class = VENDOR, .class_version = 1, .method = method,
                    .tid = htobe64(tid), .attr_id = htobe16(0x10)},
        .oui = {oui >> 16, oui >> 8, oui},
    };
}

static void compose(int method, uint64_t tid)
{
    address_self(out_umad);
    write_header(out, method, tid);
}

/* Turns the MAD last received into one that goes back. */
static void compose_reply(void)
{
    address_self(out_umad);
    *out = *in;
    out->mad_hdr.method ^= RESPONSE;
    memset(&out->rmpp_hdr, 0, sizeof out->rmpp_hdr);
}

static int try_post(End end, int length, int timeout_ms, int retries)
{
    return umad_send(end.port, end.agent, out_umad, length, timeout_ms, retries) ? errno : 0;
}

static void post(End end, int length, int timeout_ms, int retries)
{
    REQUIRE(try_post(end, length, timeout_ms, retries) == 0);
}

static bool receive_within(End end, int timeout_ms)
{
    in_length = LONGEST;
    return umad_recv(end.port, in_umad, &in_length, timeout_ms) >= 0;
}

static void receive(End end)
{
    REQUIRE(receive_within(end, FOREVER_MS));
}

/*
 * Returns when all that was sent has had its effects, however slow the machine. A port handles MADs
 * in order, so a few round trips through it outlast them.
 */
static void settle(void)
{
    static End fence = {.port = -1};
    if (fence.port < 0)
        fence = join(umad_open_port(NULL, 0), (struct umad_reg_attr){0});
    for (int trip = 0; trip < 3; trip++) {
        uint64_t buffer[(sizeof(ib_user_mad_t) + MAD) / 8];
        struct umad_vendor_packet *mad = umad_get_mad(buffer);
        static uint32_t tid;
        int length = MAD;
        address_self((ib_user_mad_t *)buffer);
        write_header(mad, GET, ++tid);
        mad->mad_hdr.mgmt_class = UNSERVED;
        REQUIRE(umad_send(fence.port, fence.agent, buffer, MAD, FOREVER_MS, 0) == 0);
        REQUIRE(umad_recv(fence.port, buffer, &length, -1) >= 0 && umad_status(buffer) == 0);
    }
}

/* Discards what has come, and counts it. */
static int drain(End end)
{
    int count = 0;
    for (settle(); receive_within(end, 0);)
        count++;
    return count;
}

/* Describes the MAD last received, as a whole message. */
static void say_message(void)
{
    if (umad_status(in_umad))
        say("%s", name_of(umad_status(in_umad)));
    else if (in->mad_hdr.status)
        say("method %#x status %#x", in->mad_hdr.method, be16toh(in->mad_hdr.status));
    else
        say("method %#x of %d bytes", in->mad_hdr.method, in_length);
}

static void say_messages(End end)
{
    int count = 0;
    for (settle(); receive_within(end, 0); count++)
        say_message();
    if (count == 0)
        say("nothing");
}
