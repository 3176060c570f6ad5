/* The registers of QEMU's mps2-an386, a Cortex-M4 whose timers all count at 25 MHz. */
#ifndef MPS2_H
#define MPS2_H

#include <stdint.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define NVIC_ENABLE REGISTER(0xe000e100)
#define NVIC_PEND REGISTER(0xe000e200)
#define NVIC_PRIORITY(irq) (*(volatile uint8_t *)(0xe000e400 + (irq)))
#define COPROCESSOR_ACCESS REGISTER(0xe000ed88)
#define DUAL_TIMER_LOAD REGISTER(0x40002000)
#define DUAL_TIMER_VALUE REGISTER(0x40002004)
#define DUAL_TIMER_CONTROL REGISTER(0x40002008)
#define SECOND_TIMER_LOAD REGISTER(0x40002020)
#define SECOND_TIMER_VALUE REGISTER(0x40002024)
#define SECOND_TIMER_CONTROL REGISTER(0x40002028)
#define COUNTER REGISTER(0x40028018)

enum { HERTZ = 25000000, NS_PER_TICK = 40 };
enum { ADAPTER_IRQ = 0, ALARM_IRQ = 8, KIT_IRQ = 9 };

struct timer {
    volatile uint32_t control, value, reload, clear;
};
#define ALARM ((struct timer *)0x40000000)
#define KIT_TIMER ((struct timer *)0x40001000)

static inline void timer_stop(struct timer *timer) { timer->control = 0, timer->clear = 1; }

/* It interrupts after `ticks`, which is not zero. */
static inline void timer_start(struct timer *timer, uint32_t ticks)
{
    timer_stop(timer);
    timer->value = ticks;
    timer->control = 0x9;
}

#endif
