/* What the C test programs share. Each runs the case that its argument names, on ca1 of the
 * built-in fabric. */

#define _GNU_SOURCE
#include <arpa/inet.h>
#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "umad.h"

#define CHECK(condition)                                                                    \
    ((condition) ? (void)0                                                                  \
                 : (fprintf(stderr, "%s:%d: %s (errno %d)\n", __FILE__, __LINE__, #condition, \
                            errno), exit(1)))

#define FAILS(call, result, cause) (errno = 0, CHECK((call) == (result) && errno == (cause)))

#define CASE(name)                    \
    if (strcmp(argv[1], #name) == 0)  \
    return name(), 0

enum { FOREVER = -1, AN_HOUR = 3600000 };
enum { DIRECTED = 0x81, VENDOR = 0x30, GET = 1, GET_RESPONSE = 0x81 };
/* Ports of the switch. */
enum { TO_CA3 = 3, UNCABLED = 8 };

static inline struct umad request(int class, uint32_t tid)
{
    struct umad umad = {.mad = {1, class, 1, GET}};
    tid = htonl(tid);
    memcpy(&umad.mad[12], &tid, 4);
    return umad;
}

static inline uint32_t tid_of(const struct umad *umad)
{
    uint32_t tid;
    memcpy(&tid, &umad->mad[12], 4);
    return ntohl(tid);
}

/* A Get of the NodeDescription of whatever is beyond that port of the switch. */
static inline struct umad smp(int switch_port, uint32_t tid)
{
    struct umad umad = request(DIRECTED, tid);
    umad.mad[7] = 2;
    umad.mad[17] = 0x10;
    memset(&umad.mad[32], 0xff, 4);
    umad.mad[129] = 1;
    umad.mad[130] = switch_port;
    umad_set_addr(&umad, 0xffff, 0, 0, 0);
    return umad;
}

/* A port whose agent 0 sends directed SMPs. */
static inline int open_client(void)
{
    int port = umad_open_port(NULL, 0);
    CHECK(port >= 0 && umad_register(port, DIRECTED, 1, 0, NULL) == 0);
    return port;
}

static inline int ask(int port, int switch_port, uint32_t tid, int timeout_ms)
{
    struct umad umad = smp(switch_port, tid);
    return umad_send(port, 0, &umad, 256, timeout_ms, 0);
}

static inline struct umad receive(int port)
{
    struct umad umad;
    int length = 256;
    CHECK(umad_recv(port, &umad, &length, FOREVER) >= 0);
    return umad;
}
