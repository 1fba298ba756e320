/* Structs that start with `struct_size`, on their way between parties built against different headers. */
#ifndef GEMMUX_CORE_BASE_SIZED_H
#define GEMMUX_CORE_BASE_SIZED_H

#include <gemmux/base.h>

/* The size of a struct up to the end of a field. Name the last field of its first release, and never a later one. */
#define GEMMUX_SIZE_THROUGH(type, field) (offsetof(type, field) + sizeof(__typeof__(((type *)NULL)->field)))

#define GEMMUX_FIRST_PROBLEM_SIZE GEMMUX_SIZE_THROUGH(gemmux_problem, flags)
#define GEMMUX_FIRST_ARGS_SIZE GEMMUX_SIZE_THROUGH(gemmux_args, stream)
#define GEMMUX_FIRST_KERNEL_SIZE GEMMUX_SIZE_THROUGH(gemmux_kernel, release)
#define GEMMUX_FIRST_DEVICE_SIZE GEMMUX_SIZE_THROUGH(gemmux_device, name)

/* The feature bits of the first release: types 1 to 16, and bits 32 to 50. They need no later field of any struct. */
#define GEMMUX_FIRST_FEATURES UINT64_C(0x0007FFFF0001FFFE)

/* Refuses NULL, and a `struct_size` that no release can have had. Messages call the struct `name`. */
gemmux_status gemmux_sized_check(const char *name, const void *theirs, size_t first_size);

/* Copies a checked struct into ours, which gets zeros for the fields that the other side does not know. */
void gemmux_sized_copy(void *ours, size_t our_size, const void *theirs);

/* Checks and copies. Refuses a longer struct unless the bytes that we do not know are zero. */
gemmux_status gemmux_sized_read(const char *name, void *ours, size_t our_size, const void *theirs, size_t first_size);

/* Fills a checked struct from ours, with zeros for the fields that we do not know. Its `struct_size` stays. */
void gemmux_sized_write(void *theirs, const void *ours, size_t our_size);

#endif
