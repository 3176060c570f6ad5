/*
 * The C half of mad-os-freertos. Compile it with your kernel and your FreeRTOSConfig.h.
 *
 * Much of the kernel's interface is macros, and its types depend on its configuration. These
 * functions have fixed types, so the Rust half fits any build of the kernel.
 */

#include <stdbool.h>
#include <stdint.h>

#include "FreeRTOS.h"
#include "semphr.h"
#include "task.h"

#if configSUPPORT_STATIC_ALLOCATION != 1
#error "madstack needs configSUPPORT_STATIC_ALLOCATION set to 1"
#endif

/*
 * Not every Cortex-M port has xPortIsInsideInterrupt, so this reads the exception number itself. For
 * another port that lacks the call, define the macro in FreeRTOSConfig.h.
 */
#ifndef MAD_FREERTOS_IN_INTERRUPT
#if defined(__GNUC__) && defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'
static bool in_exception(void)
{
    uint32_t number;
    __asm__ volatile("mrs %0, ipsr" : "=r"(number));
    return number != 0;
}
#define MAD_FREERTOS_IN_INTERRUPT() in_exception()
#else
#define MAD_FREERTOS_IN_INTERRUPT() xPortIsInsideInterrupt()
#endif
#endif

/* The clock that the port divides to make the tick. */
#ifndef MAD_FREERTOS_TICK_CLOCK_HZ
#if defined(configSYSTICK_CLOCK_HZ)
#define MAD_FREERTOS_TICK_CLOCK_HZ configSYSTICK_CLOCK_HZ
#elif defined(configCPU_CLOCK_HZ)
#define MAD_FREERTOS_TICK_CLOCK_HZ configCPU_CLOCK_HZ
#else
#define MAD_FREERTOS_TICK_CLOCK_HZ configTICK_RATE_HZ
#endif
#endif

/* The same layout as `Event` in src/lib.rs. */
struct mad_event {
    SemaphoreHandle_t handle;
    union {
        StaticSemaphore_t semaphore;
        _Alignas(8) uintptr_t reserved[32];
    } storage;
};

_Static_assert(sizeof(StaticSemaphore_t) <= 32 * sizeof(uintptr_t),
               "this kernel's semaphores are larger than the room in mad-os-freertos's Event");

/* The same values as in src/glue.rs. */
enum { MAD_EVENT, MAD_ELAPSED, MAD_SPURIOUS };

uint32_t mad_freertos_tick_bits(void) { return 8 * sizeof(TickType_t); }

uint32_t mad_freertos_tick_rate(void) { return configTICK_RATE_HZ; }

uint32_t mad_freertos_tick_clock(void) { return (uint32_t)(MAD_FREERTOS_TICK_CLOCK_HZ); }

uint64_t mad_freertos_ticks(void)
{
#if (defined(configNUMBER_OF_CORES) && configNUMBER_OF_CORES > 1) || \
    (defined(configNUM_CORES) && configNUM_CORES > 1)
    /*
     * While another core has the scheduler suspended, ticks are held back, and a timeout that began
     * at such a reading would be early. This waits for that core, which counts them as it resumes.
     */
    taskENTER_CRITICAL();
    const TickType_t ticks = xTaskGetTickCount();
    taskEXIT_CRITICAL();
    return ticks;
#else
    return xTaskGetTickCount();
#endif
}

/* Fails if the event has been opened before. */
bool mad_freertos_open(struct mad_event *event)
{
    taskENTER_CRITICAL();
    const bool unused = event->handle == NULL;
    if (unused)
        event->handle = xSemaphoreCreateBinaryStatic(&event->storage.semaphore);
    taskEXIT_CRITICAL();
    return unused;
}

uint32_t mad_freertos_wait(struct mad_event *event, uint64_t ticks)
{
    TickType_t left = (TickType_t)ticks;
    TimeOut_t start;

    vTaskSetTimeOutState(&start);
    if (xSemaphoreTake(event->handle, left) == pdTRUE)
        return MAD_EVENT;
    /* xTaskAbortDelay also makes a take fail, so ask whether the time has passed. */
    return xTaskCheckForTimeOut(&start, &left) == pdTRUE ? MAD_ELAPSED : MAD_SPURIOUS;
}

uint32_t mad_freertos_wait_forever(struct mad_event *event)
{
    return xSemaphoreTake(event->handle, portMAX_DELAY) == pdTRUE ? MAD_EVENT : MAD_SPURIOUS;
}

/* A give fails only if the event is raised already. */
void mad_freertos_raise(struct mad_event *event)
{
    if (MAD_FREERTOS_IN_INTERRUPT()) {
        BaseType_t woken = pdFALSE;
        (void)xSemaphoreGiveFromISR(event->handle, &woken);
        portYIELD_FROM_ISR(woken);
    } else {
        (void)xSemaphoreGive(event->handle);
    }
}
