/*
 * madstack beneath libibumad: what an adapter's driver calls.
 * SPDX-License-Identifier: MIT OR Apache-2.0
 *
 * Generated from the library's source. The rules at the top of madstack.h apply here too, but for
 * one: a signal handler must not call this library, even where madstack.h says `any`.
 *
 * Callbacks come from the program's threads and from the library's own, one at a time. They may
 * deliver and complete. If they call libibumad to send, receive, register or look at a port, that
 * fails with EDEADLK. If they wait for another thread's libibumad call, that call fails: with EDEADLK
 * after 5 s or, in a process that serves, with EIO after 30 s.
 */

#ifndef MADSTACK_DRIVER_H
#define MADSTACK_DRIVER_H

#include "madstack.h"

/// The most P_Keys that a port can show.
#define MADSTACK_MAX_PKEYS 128

/// The present state of a port. All but `size` is zero when the driver gets it.
typedef struct madstack_port_attributes {
    /// The size of this struct in the library's release.
    uint32_t size;
    /// How many of `pkeys` are filled in.
    uint32_t pkey_count;
    /// The data of a NodeInfo SMP that was asked through this port, as it is on the wire.
    uint8_t node_info[64];
    /// The data of the port's PortInfo SMP, likewise.
    uint8_t port_info[64];
    /// The P_Key table, in the host's byte order.
    uint16_t pkeys[MADSTACK_MAX_PKEYS];
} madstack_port_attributes;

/// One port of an adapter, or a switch's port 0. The callbacks get the link's `context`. Those that
/// return a number give 0, or an `errno` of either sign for the program.
typedef struct madstack_driver {
    /// `sizeof(madstack_driver)`.
    uint32_t size;
    /// How many packets and completions can wait for a poll, at most 65535. Default 1024.
    uint32_t inbox;
    /// How the port sends, and its hook. Its `port` is the number that programs see, 1 to 9, except
    /// that a switch's is 0.
    const madstack_link *link;
    /// Optional. It is called before any other callback, when the program first looks for a device,
    /// and again if it failed. Start threads here. They do not survive a `fork`, so it is also called
    /// in a child, at that one's first use of libibumad.
    int32_t (*start)(void *context);
    /// Fills in the port's attributes.
    int32_t (*describe)(void *context, struct madstack_port_attributes *attributes);
    /// Optional. Sets or clears IsSM in the port's capabilities. A program that exits as the subnet
    /// manager makes no last call, so clear it at exit too.
    void (*set_is_sm)(void *context, int32_t is_sm);
} madstack_driver;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/// Adds a port to the process's one device, for good. The structs are copied, and no callback runs
/// yet. Call it before the program first uses libibumad, as from a constructor. A port that is
/// registered already gives `MADSTACK_E_CLAIMED`.
///
/// Context: thread.
madstack_status madstack_driver_register(const struct madstack_driver *driver);

/// Like `madstack_deliver`, for the port that programs know by this number.
///
/// Context: thread, or a callback.
madstack_status madstack_driver_deliver(uint32_t port, const madstack_packet *packet);

/// Like `madstack_complete`, for the port that programs know by this number.
///
/// Context: thread, or a callback.
madstack_status madstack_driver_complete(uint32_t port, uint64_t token, int32_t error);

/// Starts the registered ports, and serves them at the Unix socket `path` until `madstack_driver_stop`.
/// Programs reach them through the drop-in libibumad, with `MADSTACK_SOCKET` set to that path.
///
/// Only those who may write to a file with this `mode` can connect: 0 means 0600, the same user. Only
/// that user can be the subnet manager. The cause of an error goes to stderr.
///
/// A process serves once, and before it has used libibumad itself; otherwise, or if another server has
/// the path, the result is `MADSTACK_E_CLAIMED`. Callbacks come from this thread.
///
/// Context: thread.
madstack_status madstack_driver_serve(const char *path,
                                      uint32_t mode);

/// Makes `madstack_driver_serve` return, now or as soon as it is called. Its clients get `EIO`.
///
/// Context: any, and unlike the rest of this library, a signal handler too.
void madstack_driver_stop(void);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* MADSTACK_DRIVER_H */
