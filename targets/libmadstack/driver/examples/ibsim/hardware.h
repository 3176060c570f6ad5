/* An adapter, as its driver sees it. ibsim.c makes one out of a running ibsim. */
#ifndef HARDWARE_H
#define HARDWARE_H

#include "madstack.h"

/* Offsets in a MAD, and some values. */
enum { CLASS = 1, METHOD = 3, STATUS = 4, HOP_POINTER = 6, HOP_COUNT = 7, TID = 8, ATTRIBUTE = 16 };
enum { SMP_DATA = 64, SMP_DATA_BYTES = 64 };
enum { LID_ROUTED = 0x01, DIRECTED = 0x81, GET = 0x01, SET = 0x02 };
enum { NODE_INFO = 0x0011, PORT_INFO = 0x0015, PKEY_TABLE = 0x0016, SM_INFO = 0x0020 };

/* These three return 0, or a negative errno. */

/* From now on a thread calls `interrupt` with each packet that arrives. */
int hardware_open(void (*interrupt)(const madstack_packet *));
/* Queues a packet. -EAGAIN means that the queue is full. */
int hardware_post(const madstack_packet *packet);
/* Has the firmware turn an SMP into its response. */
int hardware_command(madstack_packet *smp);

void hardware_set_is_sm(int is_sm);

#endif
