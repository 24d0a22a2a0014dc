/* The kernel as one cell of taint: once it has been given a secret, whatever it could make of that
 * is secret. traces/kernel.c says which bytes each system call takes and delivers. */
#ifndef ISOTRACE_KERNEL_H
#define ISOTRACE_KERNEL_H

#include "machine.h"

/* For the instruction that makes a system call; sets the taint of its result. Markers follow. */
void kernel_enter(struct machine *machine, struct plane *plane, const struct site *site,
                  bool number_is_secret);

/* For MARKER_WINDOW and each MARKER_KERNEL_... */
void kernel_apply_marker(struct machine *machine, enum marker kind, uint64_t address,
                         uint64_t size);

/* If there are any windows, call these around every instruction, and the last whenever bytes get
 * taint in another way. */
void windows_before_site(struct machine *machine, const struct site *site, const uint64_t *words);
void windows_after_site(struct machine *machine, const struct site *site, const uint64_t *words);
void windows_before_read(struct machine *machine, uint64_t address, uint64_t size);
void windows_after_write(struct machine *machine, uint64_t address, uint64_t size);

#endif
