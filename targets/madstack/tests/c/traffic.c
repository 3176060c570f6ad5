/* Requests, waits and threads. */

#include "check.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <time.h>

static int shared_port;

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

static void replies(void)
{
    int port = open_client(), length = 255;
    struct {
        struct umad umad;
        char after[8];
    } buffer = {.after = "intact"};
    CHECK(ask(port, TO_CA3, 7, AN_HOUR) == 0 && umad_poll(port, FOREVER) == 0);
    FAILS(umad_recv(port, &buffer, &length, 0), -EINVAL, EINVAL);
    length = sizeof buffer; /* More than there is, as libibnetdisc says. */
    CHECK(umad_recv(port, &buffer, &length, 0) == 0 && length == 256);
    CHECK(buffer.umad.status == 0 && tid_of(&buffer.umad) == 7);
    CHECK(strcmp((char *)&buffer.umad.mad[64], "ca3") == 0 && strcmp(buffer.after, "intact") == 0);
}

/* As libibmad does: wait exactly as long as the request's timeout, and use its TID again. */
static void timeouts(void)
{
    int port = open_client();
    for (int attempt = 0; attempt < 3; attempt++) {
        struct umad umad;
        int length = 256;
        double start = seconds();
        CHECK(ask(port, UNCABLED, 7, 30) == 0 && umad_recv(port, &umad, &length, 30) == 0);
        CHECK(umad.status == ETIMEDOUT && length == 24 && tid_of(&umad) == 7);
        CHECK(seconds() - start >= 0.030);
    }
}

/* One request is lost, while another port leaves the stack no idle moment. */
static void lost_beside_busy(void)
{
    int waiting = open_client(), busy = open_client();
    double start = seconds();
    CHECK(ask(waiting, UNCABLED, 7, 800) == 0);
    while (umad_poll(waiting, 0) != 0) {
        CHECK(ask(busy, TO_CA3, 8, AN_HOUR) == 0);
        CHECK(receive(busy).status == 0);
    }
    CHECK(receive(waiting).status == ETIMEDOUT && seconds() - start >= 0.799);
}

static void failures(void)
{
    int port = open_client();
    struct umad umad = smp(TO_CA3, 7);
    umad.mad[7] = 200; /* No route has so many hops. */
    CHECK(umad_send(port, 0, &umad, 256, AN_HOUR, 0) == 0);
    umad = receive(port);
    CHECK(umad.status == EHOSTUNREACH && tid_of(&umad) == 7);
}

static void descriptor(void)
{
    int port = open_client();
    struct pollfd watched = {.fd = umad_get_fd(port), .events = POLLIN};
    for (int round = 0; round < 3; round++) {
        CHECK(poll(&watched, 1, 0) == 0);
        /* Nothing calls the library while this one times out. */
        CHECK(ask(port, UNCABLED, 1, 10) == 0 && ask(port, TO_CA3, 2, AN_HOUR) == 0);
        for (int left = 2; left > 0; left--) {
            struct umad umad;
            int length = 256;
            CHECK(poll(&watched, 1, FOREVER) == 1 && umad_recv(port, &umad, &length, 0) == 0);
        }
    }
}

static void long_messages(void)
{
    enum { LONG = 1000040 };
    int server = umad_open_port(NULL, 0), client = umad_open_port(NULL, 0), length = 300;
    long gets[16 / sizeof(long)] = {1 << GET};
    struct umad *sent = malloc(64 + LONG), *got = malloc(64 + LONG), umad = request(VENDOR, 7);
    CHECK(umad_register(server, VENDOR, 1, 1, gets) == 0);
    CHECK(umad_register(client, VENDOR, 1, 1, NULL) == 0);
    umad.mad[38] = 0x14, umad.mad[39] = 5;
    umad_set_addr(&umad, 2, 1, 0, 0x80010000);
    CHECK(umad_send(client, 0, &umad, 256, AN_HOUR, 0) == 0);

    *sent = receive(server);
    uint8_t *bytes = umad_get_mad(sent);
    bytes[3] = GET_RESPONSE, bytes[26] = 1; /* RMPP is active. */
    for (int at = 40; at < LONG; at++)
        bytes[at] = at % 251;
    CHECK(umad_send(server, 0, sent, LONG, 0, 3) == 0);

    FAILS(umad_recv(client, got, &length, FOREVER), -ENOSPC, ENOSPC);
    CHECK(length == LONG && tid_of(got) == 7);
    length--;
    FAILS(umad_recv(client, got, &length, 0), -ENOSPC, ENOSPC);
    CHECK(umad_recv(client, got, &length, 0) == 0 && length == LONG);
    CHECK(memcmp((uint8_t *)umad_get_mad(got) + 40, bytes + 40, LONG - 40) == 0);
    CHECK(umad_poll(client, 0) == -ETIMEDOUT);
}

static void *receive_for_ever(void *unused)
{
    for (;;)
        receive(shared_port);
    return unused;
}

static void cancellation(void)
{
    shared_port = open_client();
    for (int round = 0; round < 40; round++) {
        pthread_t thread;
        void *result;
        CHECK(pthread_create(&thread, NULL, receive_for_ever, NULL) == 0);
        /* It is cancelled now while it is busy, and now while it sleeps. */
        for (int sent = 0; sent < round * 5; sent++)
            CHECK(ask(shared_port, TO_CA3, round * 1000 + sent, AN_HOUR) == 0);
        if (round % 2)
            usleep(2000);
        CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
        CHECK(result == PTHREAD_CANCELED);
    }
    CHECK(ask(shared_port, TO_CA3, 999999, AN_HOUR) == 0);
    for (struct umad umad = {0}; tid_of(&umad) != 999999;)
        umad = receive(shared_port);
    CHECK(umad_close_port(shared_port) == 0);
}

enum { THREADS = 4, EACH = 2000 };
static _Atomic int next_tid, times_answered[THREADS * EACH];

static void *ask_and_receive(void *unused)
{
    for (int count = 0; count < EACH; count++) {
        CHECK(ask(shared_port, TO_CA3, next_tid++, AN_HOUR) == 0);
        struct umad umad = receive(shared_port);
        times_answered[tid_of(&umad)]++;
    }
    return unused;
}

static void threads(void)
{
    pthread_t all[THREADS];
    shared_port = open_client();
    for (int index = 0; index < THREADS; index++)
        CHECK(pthread_create(&all[index], NULL, ask_and_receive, NULL) == 0);
    for (int index = 0; index < THREADS; index++)
        CHECK(pthread_join(all[index], NULL) == 0);
    for (int tid = 0; tid < THREADS * EACH; tid++)
        CHECK(times_answered[tid] == 1);
}

/* The claim of a process that is killed in mid-flow comes free. */
static void killed_client(void)
{
    long gets[16 / sizeof(long)] = {1 << GET};
    pid_t child = fork();
    int port = open_client(), status;
    if (child == 0) {
        CHECK(umad_register(port, VENDOR, 1, 0, gets) == 1);
        for (int tid = 0; tid < 1000; tid++)
            CHECK(ask(port, tid % 2 ? TO_CA3 : UNCABLED, tid, AN_HOUR) == 0);
        raise(SIGKILL);
    }
    CHECK(waitpid(child, &status, 0) == child && WIFSIGNALED(status));
    while (umad_register(port, VENDOR, 1, 0, gets) != 1)
        usleep(1000);
    replies();
}

/* The test kills the server once this has said that it is waiting. */
static void dead_server(void)
{
    int port = open_client(), length = 256;
    struct umad umad;
    CHECK(ask(port, UNCABLED, 1, AN_HOUR) == 0 && puts("waiting") >= 0 && fflush(stdout) == 0);
    FAILS(umad_recv(port, &umad, &length, FOREVER), -EIO, EIO);
    FAILS(umad_recv(port, &umad, &length, FOREVER), -EIO, EIO);
    FAILS(umad_poll(port, 0), -EIO, EIO);
    FAILS(ask(port, TO_CA3, 2, AN_HOUR), -EIO, EIO);
    FAILS(umad_register(port, 4, 1, 0, NULL), -EPERM, EIO);
    FAILS(umad_open_port(NULL, 0), -EIO, EIO);
    CHECK(umad_close_port(port) == 0);
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    CASE(replies);
    CASE(timeouts);
    CASE(lost_beside_busy);
    CASE(failures);
    CASE(descriptor);
    CASE(long_messages);
    CASE(cancellation);
    CASE(threads);
    CASE(killed_client);
    CASE(dead_server);
    return 2;
}
