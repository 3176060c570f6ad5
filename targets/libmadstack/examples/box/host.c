/* The host as a board: a lossy simulated fabric in virtual time, to which things happen. */
#include <stdio.h>

#include "board.h"
#include "madstack_sim.h"

static madstack_sim *sim;

void board_open(madstack_os *os, madstack_link *link)
{
    must(madstack_sim_open(NULL, "loss=0.1", NULL, os, link, &sim));
}

void board_close(void) { must(madstack_sim_close(sim)); }

static void happen(const char *what, madstack_sim_change change, const char *where)
{
    printf("(%s)\n", what);
    must(madstack_sim_apply(sim, change, where));
}

int board_goes_on(void)
{
    static int turn;
    if (++turn == 3)
        happen("an adapter reboots", MADSTACK_SIM_REBOOT, "ca5");
    if (turn == 10)
        happen("a cable goes bad", MADSTACK_SIM_FAULT, "bad-cable=switch1:3:0.1");
    return turn < 13;
}
