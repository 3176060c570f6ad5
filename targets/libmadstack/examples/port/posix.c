/*
 * A port to any POSIX system: CLOCK_MONOTONIC in milliseconds, a timer, poll() and a pipe. A signal
 * stands in for the adapter's interrupt. With -DBUILT_IN it uses the library's own port instead.
 */
#define _POSIX_C_SOURCE 200809L
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "board.h"

static uint64_t nanos(struct timespec time)
{
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static uint64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return nanos(now);
}

static uint64_t resolution_ns(void)
{
    struct timespec step;
    clock_getres(CLOCK_MONOTONIC, &step);
    return nanos(step);
}

#ifdef BUILT_IN

static void open_port(madstack_os *os)
{
    static uint64_t memory[MADSTACK_OS_WORDS];
    if (madstack_os_open(memory, sizeof memory, os) != MADSTACK_OK)
        abort();
}

#else

static int event[2];
static timer_t timer;

static uint64_t port_ticks(void *context)
{
    return (void)context, read_clock(CLOCK_MONOTONIC) / 1000000;
}

/* What is left counts down, so its complement counts up. */
static uint64_t port_timer_ticks(void *context)
{
    struct itimerspec left;
    timer_gettime(timer, &left);
    return (void)context, ~nanos(left.it_value);
}

static int32_t port_wait(void *context, uint64_t limit)
{
    struct pollfd raised = {.fd = event[0], .events = POLLIN};
    char bytes[64];
    (void)context;
    switch (poll(&raised, 1, limit > INT_MAX ? -1 : (int)limit)) {
    case 0:
        return MADSTACK_WAKEUP_ELAPSED;
    case 1:
        while (read(event[0], bytes, sizeof bytes) > 0) {}
        return MADSTACK_WAKEUP_EVENT;
    default:
        return MADSTACK_WAKEUP_SPURIOUS;
    }
}

static void port_wake(void *context)
{
    const int interrupted = errno;
    (void)context;
    /* A full pipe is a raised event already. */
    if (write(event[1], "", 1) < 0)
        errno = interrupted;
}

static void open_port(madstack_os *os)
{
    /* The timer is only read. It would expire in 50 years, and tell nobody. */
    struct sigevent silent = {.sigev_notify = SIGEV_NONE};
    const struct itimerspec once = {.it_value = {.tv_sec = 50 * 365 * 86400}};
    if (timer_create(CLOCK_MONOTONIC, &silent, &timer) || timer_settime(timer, 0, &once, NULL))
        abort();
    if (pipe(event) || fcntl(event[0], F_SETFL, O_NONBLOCK) || fcntl(event[1], F_SETFL, O_NONBLOCK))
        abort();
    /* With 32 bits a limit always fits an int, and the counter wraps as jiffies does. */
    os->counter_bits = 32;
    os->rate_ticks = 1000;
    os->step = 1 + (resolution_ns() + 999999) / 1000000;
    os->ticks = port_ticks;
    os->wait = port_wait;
    os->wake = port_wake;
    os->timer_bits = 64;
    os->timer_rate_ticks = 1000000000;
    os->timer_step = resolution_ns();
    os->timer_ticks = port_timer_ticks;
}

#endif

/* The rest is for the kit and the demonstration. */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_t waker;
static int has_waker, woken;
static struct timespec delay;

static void join_waker(void)
{
    if (has_waker)
        pthread_join(waker, NULL);
    has_waker = woken = 0;
}

static void *sleep_and_wake(void *port)
{
    const madstack_os *os = port;
    while (nanosleep(&delay, &delay) != 0) {}
    os->wake(os->context);
    pthread_mutex_lock(&lock);
    woken = 1;
    pthread_mutex_unlock(&lock);
    return NULL;
}

static int32_t wake_later(void *port, uint64_t delay_ns)
{
    join_waker();
    delay.tv_sec = (time_t)(delay_ns / 1000000000);
    delay.tv_nsec = (long)(delay_ns % 1000000000);
    return has_waker = pthread_create(&waker, NULL, sleep_and_wake, port) == 0;
}

static int32_t has_woken(void *port)
{
    pthread_mutex_lock(&lock);
    const int answer = woken;
    pthread_mutex_unlock(&lock);
    return (void)port, answer;
}

static uint64_t reference_ns(void *port) { return (void)port, read_clock(CLOCK_MONOTONIC); }

static uint64_t processor_ns(void *port) { return (void)port, read_clock(CLOCK_THREAD_CPUTIME_ID); }

static void on_signal(int number) { (void)number, on_adapter_interrupt(); }

/* The library's own POSIX port must not be woken from a signal handler. */
#ifdef NO_SIGNALS
void board_raise_adapter_interrupt(void) { on_adapter_interrupt(); }
#else
void board_raise_adapter_interrupt(void) { raise(SIGUSR1); }
#endif

void board_start(madstack_os *os, madstack_rig *rig)
{
    const struct sigaction action = {.sa_handler = on_signal};
    sigaction(SIGUSR1, &action, NULL);
    atexit(join_waker);
    open_port(os);
    rig->context = os;
    rig->reference_ns = reference_ns;
    rig->reference_step_ns = (uint32_t)resolution_ns();
    rig->wake_later = wake_later;
    rig->has_woken = has_woken;
    rig->processor_ns = processor_ns;
}
