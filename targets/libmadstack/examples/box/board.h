/* What box.c needs of a board. host.c and mps2.c are two. */
#ifndef BOARD_H
#define BOARD_H

#include "madstack.h"

/* Fills in the OS port and the link. */
void board_open(madstack_os *os, madstack_link *link);

/* Called after the stack has been closed. */
void board_close(void);

/* Asked about once a second. */
int board_goes_on(void);

/* Ends the program if a call has failed. box.c defines it. */
void must(madstack_status status);

#endif
