/*
 * Port 1 of an adapter in a running ibsim, made to behave like hardware. Linux only.
 * IBSIM_SOCKNAME names the simulator, and SIM_HOST the adapter: by default its file's first node.
 */
#define _POSIX_C_SOURCE 200809L
#include <arpa/inet.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

#include "hardware.h"

enum { CONNECT = 1, DISCONNECT = 2, SET_IS_SM = 9 };

struct control_message {
    uint32_t magic, slot, type, length, arguments[3];
    char node[52];
};

struct data_message {
    uint16_t to_lid, zero, from_lid, also_zero;
    uint32_t to_qp, from_qp, status;
    uint64_t length;
    uint8_t mad[MADSTACK_MAD_BYTES];
};

struct client {
    int control, data, is_connected;
    uint32_t slot;
};

/* Commands have a connection of their own, so that their replies need no sorting out. */
static struct client wire, firmware;
static void (*on_packet)(const madstack_packet *);

/* Binds or connects to the simulator's abstract address `role`, with `number` unless negative. */
static int join(int (*how)(int, const struct sockaddr *, socklen_t), int fd, const char *role,
                long number)
{
    const char *name = getenv("IBSIM_SOCKNAME");
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const int length = snprintf(address.sun_path + 1, sizeof address.sun_path - 1,
                                number < 0 ? "%.64s:%s" : "%.64s:%s%ld", name ? name : "sim", role,
                                number);
    return how(fd, (struct sockaddr *)&address, (socklen_t)(sizeof(sa_family_t) + 2 + (size_t)length));
}

static int call(struct client *client, uint32_t type, uint32_t argument)
{
    const char *node = getenv("SIM_HOST");
    struct control_message message = {0xdeadbeef, client->slot, type, 64, {argument}, ""};
    snprintf(message.node, 32, "%s", node ? node : "");
    if (send(client->control, &message, sizeof message, 0) < 0 ||
        recv(client->control, &message, sizeof message, 0) < 0)
        return -1;
    if (type == CONNECT)
        client->slot = message.arguments[0];
    return message.type == type ? 0 : (errno = ECONNREFUSED, -1);
}

static int attach(struct client *client, long key)
{
    const struct timeval patience = {.tv_sec = 20};
    if (client->is_connected)
        return 0;
    client->control = socket(AF_UNIX, SOCK_DGRAM, 0);
    client->data = socket(AF_UNIX, SOCK_DGRAM, 0);
    setsockopt(client->control, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(client->data, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    if (join(bind, client->control, "ctl", key) || join(bind, client->data, "in", key) ||
        join(connect, client->control, "ctl", -1) || call(client, CONNECT, (uint32_t)key) ||
        join(connect, client->data, "out", (long)client->slot)) {
        const int error = errno;
        close(client->control), close(client->data);
        return -error;
    }
    client->is_connected = 1;
    return 0;
}

/* ibsim has ten slots, and keeps those of clients that just vanish. */
__attribute__((destructor)) static void detach(void)
{
    if (wire.is_connected)
        hardware_set_is_sm(0), call(&wire, DISCONNECT, 0);
    if (firmware.is_connected)
        call(&firmware, DISCONNECT, 0);
}

static int post(struct client *client, const madstack_packet *packet, int flags)
{
    const int is_directed = packet->mad[CLASS] == DIRECTED;
    struct data_message message = {
        .to_lid = htons(packet->peer.lid), .from_lid = is_directed ? 0xffff : 0,
        .to_qp = htonl(packet->peer.qpn), .from_qp = htonl(packet->peer.qpn != 0)};
    ((uint8_t *)&message.length)[6] = MADSTACK_MAD_BYTES >> 8;
    memcpy(message.mad, packet->mad, sizeof message.mad);
    /* ibsim walks a whole directed route at once, and wants no step taken yet. */
    if (is_directed)
        message.mad[HOP_POINTER] = 0;
    return send(client->data, &message, sizeof message, flags) < 0 ? -errno : 0;
}

static void arrive(const struct data_message *message)
{
    madstack_packet packet = {.peer = {.lid = ntohs(message->from_lid), .qpn = ntohl(message->from_qp)}};
    const int is_response = message->mad[METHOD] & 0x80;
    memcpy(packet.mad, message->mad, sizeof packet.mad);
    if (packet.mad[CLASS] == DIRECTED)
        packet.mad[HOP_POINTER] = is_response ? 1 : packet.mad[HOP_COUNT];
    /* ibsim writes the sender's slot over the top of a request's TID. */
    if (is_response)
        packet.mad[TID] = packet.mad[TID + 1] = 0;
    on_packet(&packet);
}

static void *receive(void *unused)
{
    struct data_message message;
    for (;;) {
        const ssize_t length = recv(wire.data, &message, sizeof message, 0);
        /* ibsim hands back what it cannot deliver, where a real fabric is silent. */
        if (length == sizeof message && message.status == 0)
            arrive(&message);
        else if (length < 0 && errno != EAGAIN && errno != EINTR)
            return unused;
    }
}

int hardware_open(void (*interrupt)(const madstack_packet *))
{
    pthread_t thread;
    int error;
    on_packet = interrupt;
    /* Keys must be unique among clients, and no process id has bit 30. */
    if ((error = attach(&wire, getpid())) || (error = attach(&firmware, getpid() | 1L << 30)) ||
        (error = -pthread_create(&thread, NULL, receive, NULL)))
        return error;
    return -pthread_detach(thread);
}

int hardware_post(const madstack_packet *packet) { return post(&wire, packet, MSG_DONTWAIT); }

int hardware_command(madstack_packet *smp)
{
    enum { ATTRIBUTE_TO_M_KEY = 16 };
    static uint32_t serial;
    struct data_message reply;
    madstack_packet local;

    madstack_make_directed(&local, smp->mad[METHOD], 0, 0, NULL, 0);
    memcpy(&local.mad[ATTRIBUTE], &smp->mad[ATTRIBUTE], ATTRIBUTE_TO_M_KEY);
    memcpy(&local.mad[SMP_DATA], &smp->mad[SMP_DATA], SMP_DATA_BYTES);
    serial++, memcpy(&local.mad[TID + 4], &serial, sizeof serial);
    const int error = post(&firmware, &local, 0);
    if (error)
        return error;
    /* A command that was given up on may still be answered. */
    for (ssize_t length = 0; length != sizeof reply || memcmp(&reply.mad[TID + 4], &serial, 4);)
        if ((length = recv(firmware.data, &reply, sizeof reply, 0)) < 0 && errno != EINTR)
            return -ETIMEDOUT;
    if (reply.status != 0)
        return -EIO;
    memcpy(&smp->mad[SMP_DATA], &reply.mad[SMP_DATA], SMP_DATA_BYTES);
    madstack_make_response(smp, (uint16_t)((reply.mad[STATUS] & 0x7f) << 8 | reply.mad[STATUS + 1]));
    return 0;
}

void hardware_set_is_sm(int is_sm) { call(&wire, SET_IS_SM, (uint32_t)is_sm); }
