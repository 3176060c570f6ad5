/*
 * Serves the driver's port to any number of programs:
 *
 *     cc -I DIR serve.c driver.c ibsim.c DIR/libmadstack-driver.a -pthread -o serve
 *     ./serve /tmp/port &
 *     madstack run --link socket:/tmp/port -- opensm
 */
#include <signal.h>
#include <stdio.h>

#include "madstack_driver.h"

static void stop(int number) { (void)number, madstack_driver_stop(); }

int main(int count, char **words)
{
    signal(SIGINT, stop), signal(SIGTERM, stop);
    const madstack_status status = madstack_driver_serve(count == 2 ? words[1] : "port", 0);
    if (status != MADSTACK_OK)
        fprintf(stderr, "serve: %s\n", madstack_strerror(status));
    return status != MADSTACK_OK;
}
