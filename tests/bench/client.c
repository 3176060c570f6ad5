/* Keeps WINDOW one-hop NodeInfo Gets outstanding for a second, and prints the replies a second. */

#include <infiniband/umad.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MAD_BYTES = 256, DIRECTED_CLASS = 0x81, TIMEOUT_MS = 1000, BETWEEN_CLOCK_READS = 1024 };

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void require(int holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "cannot %s\n", what);
        exit(1);
    }
}

static void *one_hop_get(void)
{
    void *request = calloc(1, umad_size() + MAD_BYTES);
    require(request != NULL, "allocate");
    uint8_t *mad = umad_get_mad(request);
    memcpy(mad, (uint8_t[]){1, DIRECTED_CLASS, 1, 1, 0, 0, 0, 1}, 8);
    mad[17] = 0x11;           /* NodeInfo */
    memset(mad + 32, 0xff, 4); /* DrSLID and DrDLID */
    mad[129] = 1;             /* out of port 1 */
    umad_set_addr(request, 0xffff, 0, 0, 0);
    return request;
}

int main(int argc, char **argv)
{
    require(argc == 2, "tell the window");
    uint32_t window = (uint32_t)atoi(argv[1]), sent = 0, answered = 0;
    int port = umad_open_port(NULL, 0);
    require(port >= 0, "open the port");
    int agent = umad_register(port, DIRECTED_CLASS, 1, 0, NULL);
    require(agent >= 0, "register");
    void *request = one_hop_get(), *reply = one_hop_get();

    double start = seconds();
    for (int more = 1; more || answered < sent;) {
        while (more && sent - answered < window) {
            sent++;
            memcpy((uint8_t *)umad_get_mad(request) + 12, &sent, sizeof sent);
            require(umad_send(port, agent, request, MAD_BYTES, TIMEOUT_MS, 0) == 0, "send");
        }
        int length = MAD_BYTES;
        require(umad_recv(port, reply, &length, -1) == agent && umad_status(reply) == 0, "receive");
        require(((uint8_t *)umad_get_mad(reply))[64 + 2] == 2, "find a switch in the reply");
        if (++answered % BETWEEN_CLOCK_READS == 0 && seconds() - start >= 1)
            more = 0;
    }
    printf("%.0f\n", answered / (seconds() - start));
    return umad_close_port(port);
}
