/*
 * QEMU's mps2-an386 as a board: a Cortex-M4 under FreeRTOS, whose UART is its cable. It prints
 * through semihosting. box.c is compiled with its main() renamed, and runs in a task.
 */
#include <stdio.h>
#include <stdlib.h>

#include "FreeRTOS.h"
#include "board.h"
#include "task.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define UART_DATA REGISTER(0x40004000)
#define UART_STATE REGISTER(0x40004004)
#define UART_CONTROL REGISTER(0x40004008)
#define UART_CLEAR REGISTER(0x4000400c)
#define UART_DIVIDER REGISTER(0x40004010)
#define UART_PRIORITY (*(volatile uint8_t *)0xe000e400)
#define NVIC_ENABLE REGISTER(0xe000e100)
#define COPROCESSOR_ACCESS REGISTER(0xe000ed88)

enum { TX_FULL = 1, RX_FULL = 2, RX_INTERRUPT = 2, RUN_AND_INTERRUPT = 0xb, ROOM = 2048 };

static const madstack_os *port;
static volatile uint8_t received[ROOM];
static volatile size_t written, taken;

/* A byte that finds no room damages its frame, which the stack counts. */
static void on_byte(void)
{
    UART_CLEAR = RX_INTERRUPT;
    if (UART_STATE & RX_FULL) {
        const uint8_t byte = (uint8_t)UART_DATA;
        if (written - taken < ROOM)
            received[written % ROOM] = byte, written++;
        if (byte == 0) /* A frame has ended. */
            port->wake(port->context);
    }
}

static int32_t read_bytes(void *context, uint8_t *bytes, size_t room)
{
    size_t count = 0;
    for (; count < room && taken != written; taken++)
        bytes[count++] = received[taken % ROOM];
    return (void)context, (int32_t)count;
}

static int32_t write_bytes(void *context, const uint8_t *bytes, size_t length)
{
    size_t count = 0;
    while (count < length && !(UART_STATE & TX_FULL))
        UART_DATA = bytes[count++];
    return (void)context, (int32_t)count;
}

void board_open(madstack_os *os, madstack_link *link)
{
    static uint64_t os_memory[MADSTACK_OS_WORDS], serial[MADSTACK_SERIAL_WORDS], sma[MADSTACK_SMA_WORDS];
    const madstack_uart uart = {sizeof uart, .read = read_bytes, .write = write_bytes};
    const madstack_node node = {sizeof node, .guid = 0x020000000f000000, .description = "box"};

    must(madstack_os_open(os_memory, sizeof os_memory, os));
    must(madstack_serial_open(serial, sizeof serial, &uart, link));
    must(madstack_sma_open(sma, sizeof sma, &node, link));
    port = os;
    UART_DIVIDER = configCPU_CLOCK_HZ / 115200;
    UART_CONTROL = RUN_AND_INTERRUPT;
    (void)UART_DATA;      /* A stale byte would keep the next from interrupting. */
    UART_PRIORITY = 0x80; /* Low enough for the handler to call FreeRTOS. */
    NVIC_ENABLE = 1;
}

int board_goes_on(void) { return 1; }

void board_close(void) {}

size_t madstack_critical_enter(void) { return taskENTER_CRITICAL_FROM_ISR(); }

void madstack_critical_leave(size_t state) { taskEXIT_CRITICAL_FROM_ISR(state); }

/* The rest starts the board and the kernel. */

int box_main(void);
void _start(void), SVCall(void), PendSV(void), SysTick(void);

void kernel_failed(const char *what, unsigned line) { printf("%s:%u\n", what, line), exit(3); }

void vApplicationStackOverflowHook(TaskHandle_t task, char *name) { (void)task, kernel_failed(name, 0); }

void vApplicationIdleHook(void) { __asm__ volatile("wfi"); }

static void run_box(void *unused) { (void)unused, exit(box_main()); }

int main(void)
{
    static StackType_t words[4096];
    static StaticTask_t task;
    /* newlib cannot allocate a buffer from a task whose stack is below the heap. */
    setvbuf(stdout, NULL, _IONBF, 0);
    xTaskCreateStatic(run_box, "box", 4096, NULL, 1, words, &task);
    vTaskStartScheduler();
    return 3;
}

static void reset(void)
{
    COPROCESSOR_ACCESS |= 0xfu << 20;
    __asm__ volatile("dsb; isb" ::: "memory");
    _start();
}

__attribute__((section(".vectors"))) void (*const vectors[])(void) = {
    (void (*)(void))0x20400000, reset, abort, abort, [11] = SVCall, [14] = PendSV, SysTick, on_byte};
