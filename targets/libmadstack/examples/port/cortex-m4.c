/*
 * A port to a Cortex-M4 with no operating system: two free-running counters, WFI and a flag. With
 * -DBUILT_IN it uses the library's FreeRTOS port instead, and main() must run in a task.
 *
 *     arm-none-eabi-gcc -mcpu=cortex-m4 -mfloat-abi=hard --specs=rdimon.specs -I DIR \
 *         main.c cortex-m4.c DIR/libmadstack.a \
 *         -Wl,--gc-sections,--section-start=.vectors=0,--undefined=vectors
 *     qemu-system-arm -M mps2-an386 -nographic -semihosting -icount 6,sleep=off -kernel a.out
 */
#include <stdlib.h>

#include "board.h"
#include "mps2.h"

size_t madstack_critical_enter(void)
{
    size_t masked;
    __asm__ volatile("mrs %0, primask; cpsid i" : "=r"(masked)::"memory");
    return masked;
}

void madstack_critical_leave(size_t masked)
{
    __asm__ volatile("msr primask, %0; isb" ::"r"(masked) : "memory");
}

static volatile int raised, rang;

static void on_alarm(void) { timer_stop(ALARM), rang = 1; }

#ifdef BUILT_IN

static void open_port(madstack_os *os)
{
    static uint64_t memory[MADSTACK_OS_WORDS];
    if (madstack_os_open(memory, sizeof memory, os) != MADSTACK_OK)
        abort();
}

#else

static uint64_t port_ticks(void *context) { return (void)context, COUNTER; }

/* It counts down. */
static uint64_t port_timer_ticks(void *context) { return (void)context, ~SECOND_TIMER_VALUE; }

static int32_t port_wait(void *context, uint64_t limit)
{
    (void)context;
    rang = limit == 0;
    if (limit != 0 && limit != MADSTACK_WAIT_FOREVER)
        timer_start(ALARM, (uint32_t)limit);
    /* A masked interrupt still ends WFI, so none can slip in between the test and the sleep. */
    size_t masked = madstack_critical_enter();
    while (!raised && !rang) {
        __asm__ volatile("wfi");
        madstack_critical_leave(masked);
        masked = madstack_critical_enter();
    }
    const int32_t wakeup = raised ? MADSTACK_WAKEUP_EVENT : MADSTACK_WAKEUP_ELAPSED;
    raised = 0;
    timer_stop(ALARM);
    madstack_critical_leave(masked);
    return wakeup;
}

static void port_wake(void *context) { (void)context, raised = 1; }

static void open_port(madstack_os *os)
{
    /* Start just short of the wrap, so that the kit sees it. */
    COUNTER = (uint32_t)-(HERTZ / 2);
    os->counter_bits = 32;
    os->rate_ticks = HERTZ;
    os->ticks = port_ticks;
    os->wait = port_wait;
    os->wake = port_wake;
    SECOND_TIMER_LOAD = UINT32_MAX;
    SECOND_TIMER_CONTROL = 0x82;
    os->timer_bits = 32;
    os->timer_rate_ticks = HERTZ;
    os->timer_ticks = port_timer_ticks;
}

#endif

/* The rest is for the kit, the demonstration and the board's start. */

static const madstack_os *port;
static volatile int woken;

static void on_kit_timer(void) { timer_stop(KIT_TIMER), port->wake(port->context), woken = 1; }

static int32_t wake_later(void *context, uint64_t delay_ns)
{
    woken = 0;
    timer_start(KIT_TIMER, (uint32_t)(delay_ns / NS_PER_TICK) + 1);
    return (void)context, 1;
}

static int32_t has_woken(void *context) { return (void)context, woken; }

/* It counts down, and lasts for 171 s. */
static uint64_t reference_ns(void *context)
{
    return (void)context, (uint64_t)~DUAL_TIMER_VALUE * NS_PER_TICK;
}

void board_raise_adapter_interrupt(void)
{
    NVIC_PEND = 1u << ADAPTER_IRQ;
    __asm__ volatile("dsb; isb" ::: "memory");
}

void board_start(madstack_os *os, madstack_rig *rig)
{
    DUAL_TIMER_LOAD = UINT32_MAX;
    DUAL_TIMER_CONTROL = 0x82;
    /* Low enough for a handler to call FreeRTOS. */
    NVIC_PRIORITY(ADAPTER_IRQ) = NVIC_PRIORITY(KIT_IRQ) = 0x80;
    NVIC_ENABLE = 1u << ADAPTER_IRQ | 1u << ALARM_IRQ | 1u << KIT_IRQ;
    open_port(os);
    port = os;
    rig->reference_ns = reference_ns;
    rig->reference_step_ns = NS_PER_TICK;
    rig->wake_later = wake_later;
    rig->has_woken = has_woken;
}

void _start(void);
void SVCall(void) __attribute__((weak)), PendSV(void) __attribute__((weak));
void SysTick(void) __attribute__((weak));

static void reset(void)
{
    COPROCESSOR_ACCESS |= 0xfu << 20;
    __asm__ volatile("dsb; isb" ::: "memory");
    _start();
}

__attribute__((section(".vectors"))) void (*const vectors[])(void) = {
    (void (*)(void))0x20400000, reset, abort, abort, [11] = SVCall, [14] = PendSV, SysTick,
    [16 + ADAPTER_IRQ] = on_adapter_interrupt, [16 + ALARM_IRQ] = on_alarm,
    [16 + KIT_IRQ] = on_kit_timer};
