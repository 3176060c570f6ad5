/*
 * Vendor MADs through the kernel's MAD layer.
 *
 *   mad_peer serve                         answers each Get with the complement of its data
 *   mad_peer get|rmpp SIZE MS RETRIES      asks the host, with one MAD or by RMPP
 */
#include <arpa/inet.h>
#include <endian.h>
#include <infiniband/umad.h>
#include <infiniband/umad_types.h>
#include <string.h>

#include "peer.h"

enum { CLASS = 0x30, HEADERS = 40, LONGEST = HEADERS + 1000000, RMPP_RETRIES = 30 };
static uint8_t oui[3] = {0x02, 0x12, 0x34};
static int port, agent;
static void *umad;

static void open_agent(long methods)
{
    long mask[16 / sizeof(long)] = {methods};
    REQUIRE((port = umad_open_port("rxe0", 1)) >= 0);
    REQUIRE((agent = umad_register_oui(port, CLASS, UMAD_RMPP_VERSION, oui, mask)) >= 0);
    REQUIRE((umad = calloc(1, umad_size() + LONGEST)));
}

static void send_to_host(int size, int timeout_ms, int retries)
{
    ib_mad_addr_t *address = umad_get_mad_addr(umad);
    memset(address, 0, sizeof *address);
    umad_set_addr(umad, 0, 1, 0, UMAD_QKEY);
    address->grh_present = 1;
    address->hop_limit = 64;
    /* Over IPv4 the kernel does not match a response to its request. */
    REQUIRE(inet_pton(AF_INET6, "fe80::ff:fe00:2", address->gid) == 1);
    REQUIRE(umad_send(port, agent, umad, HEADERS + size, timeout_ms, retries) == 0);
}

static int receive(void)
{
    int length = LONGEST;
    REQUIRE(umad_recv(port, umad, &length, -1) == agent);
    return length - HEADERS;
}

static void serve(void)
{
    open_agent(1 << UMAD_METHOD_GET);
    puts("serving");
    struct umad_vendor_packet *mad = umad_get_mad(umad);
    uint8_t *data = (uint8_t *)mad + HEADERS;
    for (;;) {
        int size = receive();
        if (umad_status(umad) != 0)
            continue;
        printf("request of %d bytes\n", size);
        for (int at = 0; at < size; at++)
            data[at] = ~data[at];
        mad->mad_hdr.method = UMAD_METHOD_GET_RESP;
        send_to_host(size, 0, RMPP_RETRIES);
    }
}

static void ask(int by_rmpp, int size, int timeout_ms, int retries)
{
    open_agent(0);
    struct umad_vendor_packet *mad = umad_get_mad(umad);
    uint8_t *data = (uint8_t *)mad + HEADERS;
    mad->mad_hdr = (struct umad_hdr){
        .base_version = UMAD_BASE_VERSION,
        .mgmt_class = CLASS,
        .class_version = 1,
        .method = UMAD_METHOD_GET,
        .tid = htobe64(size),
        .attr_id = htobe16(0x10),
    };
    memcpy(mad->oui, oui, sizeof oui);
    if (by_rmpp) {
        mad->rmpp_hdr.rmpp_version = UMAD_RMPP_VERSION;
        mad->rmpp_hdr.rmpp_rtime_flags = UMAD_RMPP_FLAG_ACTIVE;
    }
    fill_request(data, size);
    send_to_host(size, timeout_ms, retries);

    int received = receive();
    if (umad_status(umad) != 0) {
        printf("%s\n", strerror(umad_status(umad)));
    } else if (mad->mad_hdr.status != 0) {
        printf("status %#06x\n", be16toh(mad->mad_hdr.status));
    } else {
        check_reply(data, received);
    }
}

int main(int argc, char **argv)
{
    setlinebuf(stdout);
    if (argc == 2 && !strcmp(argv[1], "serve"))
        serve();
    REQUIRE(argc == 5 && atoi(argv[2]) <= LONGEST - HEADERS);
    ask(!strcmp(argv[1], "rmpp"), atoi(argv[2]), atoi(argv[3]), atoi(argv[4]));
    return 0;
}
