/*
 * The functions that libibumad exports. Each calls the Rust function of its name.
 *
 * They are in C because of thread cancellation, which must not unwind through Rust: it is held
 * off for each call, and the only place that blocks for long is wait_for(), here. This also lets
 * the linker give them versions, which it will not do for symbols that rustc exports.
 */

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stddef.h>
#include <stdint.h>

/* Neither of these changes errno. */
static int hold_cancellation(void)
{
    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    return state;
}

static void restore_cancellation(int state)
{
    pthread_setcancelstate(state, &state);
}

/* For functions that make no system call. */
#define PURE(type, name, parameters, arguments) \
    type madstack_umad_##name parameters;       \
    type umad_##name parameters { return madstack_umad_##name arguments; }

#define GUARDED(type, name, parameters, arguments)    \
    type madstack_umad_##name parameters;             \
    type umad_##name parameters                       \
    {                                                 \
        int state = hold_cancellation();              \
        type result = madstack_umad_##name arguments; \
        restore_cancellation(state);                  \
        return result;                                \
    }

#define GUARDED_VOID(name, parameters, arguments) \
    void madstack_umad_##name parameters;         \
    void umad_##name parameters                   \
    {                                             \
        int state = hold_cancellation();          \
        madstack_umad_##name arguments;           \
        restore_cancellation(state);              \
    }

PURE(int, init, (void), ())
PURE(int, done, (void), ())
PURE(int, debug, (int level), (level))
GUARDED_VOID(dump, (void *umad), (umad))
GUARDED_VOID(addr_dump, (void *address), (address))

PURE(const char *, class_str, (uint8_t class), (class))
PURE(const char *, method_str, (uint8_t class, uint8_t method), (class, method))
PURE(const char *, attribute_str, (uint8_t class, uint16_t id), (class, id))
PURE(const char *, common_mad_status_str, (uint16_t status), (status))
PURE(const char *, sa_mad_status_str, (uint16_t status), (status))

PURE(size_t, size, (void), ())
PURE(void *, get_mad, (void *umad), (umad))
PURE(void *, get_mad_addr, (void *umad), (umad))
PURE(int, status, (void *umad), (umad))
PURE(int, get_pkey, (void *umad), (umad))
PURE(int, set_pkey, (void *umad, int index), (umad, index))
PURE(int, set_grh, (void *umad, void *address), (umad, address))
PURE(int, set_addr, (void *umad, int lid, int qp, int sl, int qkey), (umad, lid, qp, sl, qkey))
PURE(int, set_addr_net, (void *umad, uint16_t lid, uint32_t qp, int sl, uint32_t qkey),
     (umad, lid, qp, sl, qkey))

GUARDED(int, get_cas_names, (void *names, int max), (names, max))
GUARDED(int, get_ca_portguids, (const char *name, void *guids, int max), (name, guids, max))
GUARDED(int, get_ca, (const char *name, void *ca), (name, ca))
PURE(int, release_ca, (void *ca), (ca))
GUARDED(int, get_port, (const char *name, int number, void *port), (name, number, port))
PURE(int, release_port, (void *port), (port))
GUARDED(int, get_issm_path, (const char *name, int number, char *path, int max),
        (name, number, path, max))
GUARDED(void *, get_ca_device_list, (void), ())
GUARDED_VOID(free_ca_device_list, (void *head), (head))
PURE(int, sort_ca_device_list, (void *head, size_t size), (head, size))
GUARDED(int, get_smi_gsi_pairs, (void *pairs, size_t max), (pairs, max))
GUARDED(int, get_smi_gsi_pair_by_ca_name,
        (const char *name, uint8_t number, void *pair, unsigned need_smi),
        (name, number, pair, need_smi))

GUARDED(int, open_port, (const char *name, int number), (name, number))
GUARDED(int, open_smi_port, (const char *name, int number), (name, number))
GUARDED(int, close_port, (int port), (port))
GUARDED(int, get_fd, (int port), (port))
GUARDED(int, register, (int port, int class, int version, uint8_t rmpp, long *methods),
        (port, class, version, rmpp, methods))
GUARDED(int, register_oui, (int port, int class, uint8_t rmpp, uint8_t *oui, long *methods),
        (port, class, rmpp, oui, methods))
GUARDED(int, register2, (int port, void *attributes, uint32_t *agent), (port, attributes, agent))
GUARDED(int, unregister, (int port, int agent), (port, agent))
GUARDED(int, send, (int port, int agent, void *umad, int length, int timeout_ms, int retries),
        (port, agent, umad, length, timeout_ms, retries))

/* The same as `Waiting` and `MUST_WAIT` in src/waiting.rs. */
struct waiting {
    uint64_t started;
    int stage;
    int fd;
    int timeout_ms;
};

#define MUST_WAIT INT32_MIN

int madstack_umad_recv(int port, void *umad, int *length, int timeout_ms, struct waiting *waiting);
int madstack_umad_poll(int port, int timeout_ms, struct waiting *waiting);

/* A signal ends the wait, as it does in rdma-core's library: -EIO, with errno EINTR. */
static int wait_for(const struct waiting *waiting)
{
    struct pollfd notifier = {.fd = waiting->fd, .events = POLLIN};
    return poll(&notifier, 1, waiting->timeout_ms) < 0 ? -EIO : MUST_WAIT;
}

#define WAIT_UNTIL(attempt)                     \
    struct waiting waiting = {0};               \
    int result;                                 \
    pthread_testcancel();                       \
    do {                                        \
        int state = hold_cancellation();        \
        result = attempt;                       \
        restore_cancellation(state);            \
    } while (result == MUST_WAIT && (result = wait_for(&waiting)) == MUST_WAIT); \
    return result

int umad_recv(int port, void *umad, int *length, int timeout_ms)
{
    WAIT_UNTIL(madstack_umad_recv(port, umad, length, timeout_ms, &waiting));
}

int umad_poll(int port, int timeout_ms)
{
    WAIT_UNTIL(madstack_umad_poll(port, timeout_ms, &waiting));
}
