/* The application's tasks and the kernel's hooks. */

#include "FreeRTOS.h"
#include "task.h"

/* In src/main.rs. */
void stack_task(void *unused);
void client_task(void *unused);

enum { STACK_TASK_WORDS = 8192, CLIENT_TASK_WORDS = 2048 };

_Noreturn void start_tasks(void)
{
    static StackType_t stack_words[STACK_TASK_WORDS], client_words[CLIENT_TASK_WORDS];
    static StaticTask_t stack, client;

    xTaskCreateStatic(stack_task, "stack", STACK_TASK_WORDS, NULL, 1, stack_words, &stack);
    xTaskCreateStatic(client_task, "client", CLIENT_TASK_WORDS, NULL, 2, client_words, &client);
    vTaskStartScheduler();
    for (;;)
        kernel_failed("the scheduler stopped", __LINE__);
}

void vApplicationStackOverflowHook(TaskHandle_t task, char *name)
{
    (void)task;
    (void)name;
    kernel_failed("a task overflowed its stack", __LINE__);
}
