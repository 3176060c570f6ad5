/*
 * madstack's simulated fabric, for tests on a host.
 * SPDX-License-Identifier: MIT OR Apache-2.0
 *
 * Generated from the library's source. The rules at the top of madstack.h apply here too, but for
 * one: a signal handler must not call this library. The cause of an error goes to stderr.
 */

#ifndef MADSTACK_SIM_H
#define MADSTACK_SIM_H

#include "madstack.h"

/// What to do to a running simulation.
enum madstack_sim_change
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    /// Adds the fault `KIND=VALUE`.
    MADSTACK_SIM_FAULT = 0,
    /// Ends the faults of one `KIND`, or with a null, all.
    MADSTACK_SIM_CLEAR = 1,
    /// Pulls the cable at `NODE:PORT`.
    MADSTACK_SIM_PULL = 2,
    /// Puts it back.
    MADSTACK_SIM_RESTORE = 3,
    /// Turns `NODE` off.
    MADSTACK_SIM_POWER_OFF = 4,
    /// Turns it on.
    MADSTACK_SIM_POWER_ON = 5,
    /// Does both.
    MADSTACK_SIM_REBOOT = 6,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum madstack_sim_change madstack_sim_change;
#else
typedef uint32_t madstack_sim_change;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

/// A simulated fabric.
typedef struct madstack_sim madstack_sim;

/// The rest of a simulation's settings. Each string may be null.
typedef struct madstack_sim_config {
    /// `sizeof(madstack_sim_config)`.
    uint32_t size;
    /// Decides which packets the faults hit. The same seed repeats a run exactly.
    uint32_t seed;
    /// The id, description or GUID of the node that the link is a port of. Default: the first adapter.
    const char *from;
    /// Another node, at which a subnet manager runs. Default: the fabric is as at power-on.
    const char *manager;
} madstack_sim_config;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/// Builds a fabric, and fills in `os` and `link` for one stack on it. Their `size` must be set. Time is
/// virtual: it passes only while the stack waits, and then at once.
///
/// `fabric` is a topology file, `fat-tree:RADIX:LEVELS`, or null for a switch with seven adapters.
/// `faults` is as for `--fault`, with commas between, such as `loss=0.1,mute=ca3`. It and `config` may
/// be null.
///
/// Context: thread.
madstack_status madstack_sim_open(const char *fabric,
                                  const char *faults,
                                  const struct madstack_sim_config *config,
                                  madstack_os *os,
                                  madstack_link *link,
                                  struct madstack_sim **sim);

/// Makes a `madstack_sim_change` to `what`.
///
/// Context: thread, or a callback that is not the link's or the OS's.
madstack_status madstack_sim_apply(struct madstack_sim *sim, uint32_t change, const char *what);

/// How much virtual time has passed, whatever a clock fault shows the stack. It is 0 for a bad handle.
///
/// Context: thread, or a callback.
uint64_t madstack_sim_elapsed_ms(struct madstack_sim *sim);

/// Frees a simulation. No stack may use its OS or its link after this.
///
/// Context: thread.
madstack_status madstack_sim_close(struct madstack_sim *sim);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* MADSTACK_SIM_H */
