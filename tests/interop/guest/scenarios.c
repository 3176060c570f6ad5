/*
 * What a MAD layer does, as seen through libibumad. Prints a line "NAME: RESULT" for each scenario.
 * It runs on the kernel and on madstack's drop-in, and needs one active port.
 */
#define _GNU_SOURCE
#include "scenarios/rig.h"

#include "scenarios/agents.h"
#include "scenarios/requests.h"
#include "scenarios/rmpp.h"

static const struct {
    const char *name;
    void (*run)(void);
} SCENARIOS[] = {
    {"Three retries", retries},
    {"A timeout's record", timeout_record},
    {"Length field of a timeout's record", timeout_length_field},
    {"Reply to a send with no timeout", no_timeout},
    {"Late response", late_response},
    {"Duplicate response", duplicate_response},
    {"Matching", matching},
    {"Duplicate TID", duplicate_tid},
    {"High half of the TID", tid_high_half},
    {"Unserved class, version, method, OUI", unserved_get},
    {"Unserved Send, Trap, GetTable, base version, SMP on QP1", unserved_others},
    {"Send lengths", send_lengths},
    {"Overlapping claims", overlap},
    {"Agents on one descriptor", agent_limit},
    {"OUIs in one class", oui_limit},
    {"Class versions 0x82 and 0x83", class_versions},
    {"Claiming OUI 0, RMPP in class 9, RMPP 2, class 0x50", bad_claims},
    {"Claiming the CM's Send", claim_cm},
    {"Claiming an SMP class", claim_smp},
    {"Unregistering with sends pending", unregister_sending},
    {"Unregistering with a MAD unread", unregister_unread},
    {"RMPP sizes", sizes},
    {"RMPP windows", windows},
    {"RMPP payload lengths", payload_lengths},
    {"RMPP payload lengths of the SA", sa_payload_lengths},
    {"RMPP short read", short_read},
    {"RMPP turnaround", turnaround},
    {"RMPP segment 3 before 2", early_segment},
    {"RMPP segments 2, 1, 1", stray_segments},
    {"RMPP bad First flag, type, version", bad_segments},
    {"RMPP window below segment", window_below_segment},
    {"RMPP ACK beyond window", ack_beyond_window},
    {"RMPP STOP, as the sender sees it", stop},
    {"RMPP with no ACK and no retries", no_ack},
    {"RMPP response whose ACKs stop", stall},
    {"RMPP request acknowledged and unanswered", unanswered},
    {"RMPP TID used again at once", tid_reuse},
    {"RMPP single segment that claims 999 bytes", false_length},
};

int main(void)
{
    setlinebuf(stdout);
    REQUIRE(umad_get_port(NULL, 0, &local) == 0);
    /* The header has its full size only once a port has been opened. */
    open_port();
    REQUIRE((out_umad = calloc(1, umad_size() + LONGEST)));
    REQUIRE((in_umad = calloc(1, umad_size() + LONGEST)));
    out = umad_get_mad(out_umad);
    in = umad_get_mad(in_umad);
    for (size_t at = 0; at < sizeof SCENARIOS / sizeof *SCENARIOS; at++) {
        oui = 0x020100 + at;
        has_said = false;
        printf("%s: ", SCENARIOS[at].name);
        SCENARIOS[at].run();
        putchar('\n');
        while (port_count > 0)
            umad_close_port(ports[--port_count]);
    }
    return 0;
}
