/* What main.c needs of a board. posix.c and cortex-m4.c are two. */
#ifndef BOARD_H
#define BOARD_H

#include "madstack.h"

/* Starts the timers, and fills in the port and the kit's instruments. */
void board_start(madstack_os *os, madstack_rig *rig);

/* Interrupts the caller with on_adapter_interrupt(), which main.c defines. */
void board_raise_adapter_interrupt(void);
void on_adapter_interrupt(void);

#endif
