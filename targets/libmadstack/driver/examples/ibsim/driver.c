/*
 * A driver beneath libibumad. Linked like this, it runs unmodified OpenSM and infiniband-diags:
 *
 *     cc -shared -fPIC -I DIR driver.c ibsim.c DIR/exports.c DIR/libmadstack-driver.a -pthread \
 *         -Wl,-soname,libibumad.so.3,--version-script=DIR/exports.map,-z,nodelete -o libibumad.so.3
 *     LD_LIBRARY_PATH=. opensm
 *
 * DRIVER_DROP=N loses every Nth SMP that it sends. DRIVER_TRACE=1 logs losses and declined SMPs.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hardware.h"
#include "madstack_driver.h"

enum { PORT = 1 };

static unsigned drop_every, smps_sent;

static unsigned be16(const uint8_t *bytes) { return (unsigned)bytes[0] << 8 | bytes[1]; }

static int is_smp(const uint8_t *mad) { return mad[CLASS] == LID_ROUTED || mad[CLASS] == DIRECTED; }

static void trace(const char *what, const uint8_t *mad)
{
    if (getenv("DRIVER_TRACE"))
        fprintf(stderr, "driver: %s attribute 0x%04x\n", what, be16(&mad[ATTRIBUTE]));
}

static void on_interrupt(const madstack_packet *packet) { madstack_driver_deliver(PORT, packet); }

static int32_t start(void *context)
{
    const char *drop = getenv("DRIVER_DROP");
    drop_every = drop ? (unsigned)atoi(drop) : 0;
    return (void)context, hardware_open(on_interrupt);
}

static int32_t transmit(void *context, const madstack_packet *packet, uint64_t token)
{
    (void)context, (void)token;
    if (drop_every && is_smp(packet->mad) && ++smps_sent % drop_every == 0)
        return trace("dropped", packet->mad), MADSTACK_TRANSMIT_DONE;
    const int error = hardware_post(packet);
    return error == -EAGAIN ? MADSTACK_TRANSMIT_BUSY : error;
}

/* The firmware answers Gets and Sets of SMPs, but for SMInfo and vendors' attributes. */
static int32_t process_mad(void *context, madstack_packet *packet)
{
    const uint8_t *mad = packet->mad;
    (void)context;
    if (!is_smp(mad) || (mad[METHOD] != GET && mad[METHOD] != SET))
        return MADSTACK_VERDICT_NOT_MINE;
    if (be16(&mad[ATTRIBUTE]) == SM_INFO || be16(&mad[ATTRIBUTE]) >= 0xff00)
        return trace("declined", mad), MADSTACK_VERDICT_NOT_MINE;
    return hardware_command(packet) == 0 ? MADSTACK_VERDICT_REPLY : MADSTACK_VERDICT_FAILED;
}

static int query(uint16_t attribute, uint8_t data[SMP_DATA_BYTES])
{
    madstack_packet smp;
    madstack_make_directed(&smp, GET, attribute, 0, NULL, 0);
    const int error = hardware_command(&smp);
    memcpy(data, &smp.mad[SMP_DATA], SMP_DATA_BYTES);
    return error;
}

static int32_t describe(void *context, madstack_port_attributes *port)
{
    uint8_t pkeys[SMP_DATA_BYTES];
    int error;
    (void)context;
    if ((error = query(NODE_INFO, port->node_info)) || (error = query(PORT_INFO, port->port_info)) ||
        (error = query(PKEY_TABLE, pkeys)))
        return error;
    for (size_t at = 0; at < sizeof pkeys; at += 2)
        port->pkeys[port->pkey_count++] = (uint16_t)be16(&pkeys[at]);
    return 0;
}

static void set_is_sm(void *context, int32_t is_sm) { (void)context, hardware_set_is_sm(is_sm); }

__attribute__((constructor)) static void register_port(void)
{
    const madstack_link link = {
        .size = sizeof link, .port = PORT, .transmit = transmit, .process_mad = process_mad};
    const madstack_driver driver = {.size = sizeof driver, .link = &link, .start = start,
                                    .describe = describe, .set_is_sm = set_is_sm};
    const madstack_status status = madstack_driver_register(&driver);
    if (status != MADSTACK_OK)
        fprintf(stderr, "driver: %s\n", madstack_strerror(status));
}
