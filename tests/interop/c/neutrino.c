/* As much of QNX's C library as one port needs, on Linux. It shows that the archive's calls run, and nothing about QNX. */
#define _GNU_SOURCE
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { QNX_EINTR = 4, QNX_ETIMEDOUT = 260, QNX_SIG_BLOCK = 0, PULSE_CODE = 4, TIMER_LEFT = 2 };

static __thread int error, has_timeout;
static __thread uint64_t timeout;
static __thread sigset_t saved;
static int pulses[2];
static uint64_t expiry;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

/* Arguments that are not named are ignored, which the calling convention allows. */
int *__get_errno_ptr(void) { return &error; }
int ChannelCreate(void) { return pipe(pulses) == 0 ? 1 : -1; }
int ChannelDestroy(void) { return close(pulses[0]); }
int ConnectAttach(void) { return 0x40000001; }
int ConnectDetach(void) { return close(pulses[1]); }
int ClockTime(int id, void *new, uint64_t *old) { return (void)id, (void)new, *old = now(), 0; }
int ClockPeriod(int id, void *new, uint32_t *old) { return (void)id, (void)new, *old = 1000, 0; }
int TimerCreate(void) { return 1; }
int TimerDestroy(void) { return 0; }
int TimerSettime(int id, int flags, const uint64_t *new) { return (void)id, (void)flags, expiry = now() + *new, 0; }
int TimerInfo(int pid, int id, int flags, uint64_t *info) { return (void)pid, (void)flags, info[TIMER_LEFT] = expiry - now(), id; }

int TimerTimeout(int id, int flags, void *event, const uint64_t *nanos)
{
    return (void)id, (void)flags, (void)event, timeout = *nanos, has_timeout = 1, 0;
}

int MsgSendPulse_r(int id, int priority, int code) { return (void)id, (void)priority, write(pulses[1], &code, 1) != 1; }

int MsgReceivePulse(int id, uint8_t *pulse, size_t bytes)
{
    const struct timespec limit = {(time_t)(timeout / 1000000000), (long)(timeout % 1000000000)};
    const int ready = ppoll(&(struct pollfd){pulses[0], POLLIN, 0}, 1, has_timeout ? &limit : NULL, NULL);
    (void)id, has_timeout = 0;
    if (ready <= 0)
        return error = ready ? QNX_EINTR : QNX_ETIMEDOUT, -1;
    memset(pulse, 0, bytes);
    return read(pulses[0], &pulse[PULSE_CODE], 1) == 1 ? 0 : -1;
}

int qnx_sigfillset(void) { return 0; }
int qnx_pthread_mutex_init(void) { return 0; }
int qnx_pthread_mutex_lock(void) { return pthread_mutex_lock(&mutex); }
int qnx_pthread_mutex_unlock(void) { return pthread_mutex_unlock(&mutex); }

int qnx_pthread_sigmask(int how)
{
    sigset_t all;
    sigfillset(&all);
    return how == QNX_SIG_BLOCK ? pthread_sigmask(SIG_BLOCK, &all, &saved) : pthread_sigmask(SIG_SETMASK, &saved, NULL);
}
