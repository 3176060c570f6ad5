/* Runs the port example's main(), renamed by the linker, in a FreeRTOS task. */
#include <stdio.h>
#include <stdlib.h>

#include "FreeRTOS.h"
#include "task.h"

int __real_main(void);

void kernel_failed(const char *what, unsigned line)
{
    printf("%s:%u\n", what, line);
    exit(3);
}

void vApplicationStackOverflowHook(TaskHandle_t task, char *name) { (void)task, kernel_failed(name, 0); }

/* No WFI: when QEMU skips idle time, it loses every other SysTick. */
void vApplicationIdleHook(void) {}

static void run_main(void *unused) { (void)unused, exit(__real_main()); }

int __wrap_main(void)
{
    static StackType_t words[4096];
    static StaticTask_t task;
    /* newlib cannot allocate a buffer from a task whose stack is below the heap. */
    setvbuf(stdout, NULL, _IONBF, 0);
    xTaskCreateStatic(run_main, "main", 4096, NULL, 1, words, &task);
    vTaskStartScheduler();
    return 3;
}
