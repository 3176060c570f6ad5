/* A driver with two ports, beneath this program's own libibumad calls. */
#include <errno.h>
#include <fcntl.h>
#include <infiniband/umad.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fixture.h"
#include "madstack_driver.h"

static int starts, describe_error, is_losing;

static int32_t count_start(void *port) { return (void)port, starts++, 0; }

/* Runs inside `describe` and `transmit`. */
static void (*inside)(void);

static int32_t describe(void *port, madstack_port_attributes *attributes)
{
    enum { NODE_TYPE = 2, LID_LOW_BYTE = 17 };
    if (inside)
        inside();
    attributes->node_info[NODE_TYPE] = 1;
    attributes->port_info[LID_LOW_BYTE] = (uint8_t)(10 * (uintptr_t)port);
    attributes->pkey_count = UINT32_MAX;
    attributes->pkeys[1] = 0x8001;
    return describe_error;
}

/* Port 1 answers, and port 2 fails every send in the background. */
static int32_t transmit(void *port, const madstack_packet *packet, uint64_t token)
{
    madstack_packet reply = *packet;
    if (is_losing)
        return MADSTACK_TRANSMIT_DONE;
    if (inside)
        inside();
    OK(madstack_make_response(&reply, 0));
    OK((uintptr_t)port == 1 ? madstack_driver_deliver(1, &reply) : madstack_driver_complete(2, token, 7));
    return MADSTACK_TRANSMIT_PENDING;
}

static madstack_link port_link = {sizeof port_link, .transmit = transmit};
static const madstack_driver good = {sizeof good, .link = &port_link, .start = count_start, .describe = describe};

#define REGISTER_WITH(change, status)                                                              \
    do {                                                                                           \
        madstack_driver driver = good;                                                             \
        change;                                                                                    \
        EQUAL(madstack_driver_register(&driver), status);                                          \
    } while (0)

static void bad_registrations_and_deliveries_are_refused(void)
{
    const madstack_packet packet = smp(1);
    EQUAL(madstack_driver_register(NULL), MADSTACK_E_NULL);
    EQUAL(madstack_driver_register(SKEWED(&good)), MADSTACK_E_ALIGN);
    REGISTER_WITH(driver.size--, MADSTACK_E_SIZE);
    REGISTER_WITH(driver.link = NULL, MADSTACK_E_NULL);
    REGISTER_WITH(driver.describe = NULL, MADSTACK_E_NULL);
    REGISTER_WITH(driver.inbox = 65536, MADSTACK_E_INVALID);
    REGISTER_WITH(port_link.port = 10, MADSTACK_E_INVALID);
    EQUAL(madstack_driver_deliver(1, &packet), MADSTACK_E_STALE);

    REGISTER_WITH((port_link.port = 1, port_link.context = (void *)1), MADSTACK_OK);
    REGISTER_WITH((void)0, MADSTACK_E_CLAIMED);
    REGISTER_WITH((port_link.port = 2, port_link.context = (void *)2), MADSTACK_OK);
    EQUAL(madstack_driver_deliver(1, NULL), MADSTACK_E_NULL);
    EQUAL(madstack_driver_deliver(1, SKEWED(&packet)), MADSTACK_E_ALIGN);
    EQUAL(madstack_driver_deliver(UINT32_MAX, &packet), MADSTACK_E_STALE);
    EQUAL(madstack_driver_complete(3, 1, 0), MADSTACK_E_STALE);
    EQUAL(starts, 0);
}

static void programs_see_each_port_as_described(void)
{
    umad_port_t port;
    describe_error = -ENXIO;
    CHECK(umad_get_port(NULL, 2, &port) < 0);
    describe_error = 0;
    EQUAL(umad_get_port(NULL, 2, &port), 0);
    CHECK(port.base_lid == 20 && port.pkeys_size == MADSTACK_MAX_PKEYS && port.pkeys[1] == 0x8001);
    umad_release_port(&port);
    EQUAL(starts, 2);
    CHECK(umad_open_port(NULL, 3) < 0);
}

static int status_of_a_request_on(int number)
{
    const madstack_packet request = gmp(PERFORMANCE, GET);
    const int port = umad_open_port(NULL, number), agent = umad_register(port, PERFORMANCE, 1, 0, NULL);
    int length = sizeof request.mad;
    uint64_t umad[40] = {0};

    memcpy(umad_get_mad(umad), request.mad, sizeof request.mad);
    umad_set_addr(umad, 9, 1, 0, (int)0x80010000);
    EQUAL(umad_send(port, agent, umad, length, is_losing ? 20 : 60000, 0), 0);
    EQUAL(umad_recv(port, umad, &length, -1), agent);
    umad_close_port(port);
    return umad_status(umad);
}

static void replies_and_failed_completions_reach_the_program(void)
{
    EQUAL(status_of_a_request_on(1), 0);
    EQUAL(status_of_a_request_on(2), EIO);
}

static int spare_port, spare_agent, reentries;

#define DEADLOCKS(call) (errno = 0, CHECK((call) < 0), EQUAL(errno, EDEADLK))

static void call_libibumad(void)
{
    uint64_t umad[40] = {0};
    int length = MADSTACK_MAD_BYTES;
    char path[256];
    umad_port_t port;

    DEADLOCKS(umad_get_port(NULL, 1, &port));
    DEADLOCKS(umad_get_issm_path(NULL, 1, path, sizeof path));
    DEADLOCKS(umad_open_port(NULL, 1));
    DEADLOCKS(umad_register(spare_port, SA, 1, 0, NULL));
    DEADLOCKS(umad_unregister(spare_port, spare_agent));
    DEADLOCKS(umad_send(spare_port, spare_agent, umad, length, 0, 0));
    DEADLOCKS(umad_recv(spare_port, umad, &length, -1));
    DEADLOCKS(umad_poll(spare_port, -1));
    EQUAL(umad_get_fd(spare_port), spare_port);
    reentries++;
}

static void a_callback_that_calls_libibumad_gets_an_error(void)
{
    spare_port = umad_open_port(NULL, 1);
    spare_agent = umad_register(spare_port, PERFORMANCE, 1, 0, NULL);
    inside = call_libibumad;
    EQUAL(status_of_a_request_on(1), 0);
    inside = NULL;
    CHECK(reentries >= 2);
    EQUAL(umad_unregister(spare_port, spare_agent), 0);
}

static void *look_at_a_port(void *unused)
{
    umad_port_t port;
    DEADLOCKS(umad_get_port(NULL, 1, &port));
    return unused;
}

static void wait_for_another_thread(void)
{
    pthread_t thread;
    inside = NULL;
    CHECK(pthread_create(&thread, NULL, look_at_a_port, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

static void a_callback_that_waits_for_another_threads_call_goes_on(void)
{
    inside = wait_for_another_thread;
    EQUAL(status_of_a_request_on(1), 0);
    CHECK(inside == NULL);
}

static void ask_from_inside(void) { inside = NULL, look_at_a_port(NULL); }

static void *serve(void *path) { return OK(madstack_driver_serve(path, 0)), NULL; }

/* This is on the fast path in a build for Linux. The child is the server's own client. */
static void a_served_port_answers_and_its_callbacks_cannot_call_it(void)
{
    char folder[] = "/tmp/driver-XXXXXX", path[64];
    pthread_t server;
    umad_port_t port;
    int status;
    CHECK(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/port", folder);
    EQUAL(madstack_driver_serve(NULL, 0), MADSTACK_E_NULL);
    EQUAL(madstack_driver_serve(path, 01000), MADSTACK_E_INVALID);
    EQUAL(madstack_driver_serve(path, 0), MADSTACK_E_CLAIMED);
    fflush(NULL);
    if (fork() == 0) {
        const int before = starts;
        EQUAL(pthread_create(&server, NULL, serve, path), 0);
        while (*(volatile int *)&starts < before + 2)
            usleep(1000);
        EQUAL(status_of_a_request_on(1), 0);
        inside = ask_from_inside;
        EQUAL(umad_get_port(NULL, 2, &port), 0);
        CHECK(port.base_lid == 20 && inside == NULL);
        umad_release_port(&port);
        madstack_driver_stop();
        exit(pthread_join(server, NULL));
    }
    CHECK(wait(&status) > 0 && status == 0 && rmdir(folder) == 0);
}

static void close_the_spare_port(void) { inside = NULL, EQUAL(umad_close_port(spare_port), 0); }

static void a_callback_can_close_a_port(void)
{
    inside = close_the_spare_port;
    EQUAL(status_of_a_request_on(1), 0);
    CHECK(inside == NULL);
    while (fcntl(spare_port, F_GETFD) >= 0)
        usleep(1000);
}

static void a_child_starts_the_driver_again_and_its_lost_request_times_out(void)
{
    const int before = starts;
    int status;
    fflush(NULL);
    if (fork() == 0) {
        EQUAL(status_of_a_request_on(1), 0);
        EQUAL(starts, before + 2);
        is_losing = 1;
        EQUAL(status_of_a_request_on(1), ETIMEDOUT);
        exit(0);
    }
    CHECK(wait(&status) > 0 && status == 0);
    EQUAL(status_of_a_request_on(1), 0);
}

int main(void)
{
    RUN(bad_registrations_and_deliveries_are_refused);
    RUN(programs_see_each_port_as_described);
    RUN(replies_and_failed_completions_reach_the_program);
    RUN(a_callback_that_calls_libibumad_gets_an_error);
    RUN(a_callback_that_waits_for_another_threads_call_goes_on);
    RUN(a_callback_can_close_a_port);
    RUN(a_served_port_answers_and_its_callbacks_cannot_call_it);
    RUN(a_child_starts_the_driver_again_and_its_lost_request_times_out);
    return 0;
}
