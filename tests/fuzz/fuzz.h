/* The fuzz targets. Each gives some bytes to one parser, and aborts unless the outcome makes sense: a refusal has a
 * message, and what is accepted survives being written and read again. `make fuzz` puts each under libFuzzer. */
#ifndef GEMMUX_TESTS_FUZZ_H
#define GEMMUX_TESTS_FUZZ_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Each returns 0, as libFuzzer wants. */
int fuzz_rules(const uint8_t *bytes, size_t size);
int fuzz_layout(const uint8_t *bytes, size_t size);
int fuzz_workload(const uint8_t *bytes, size_t size);
int fuzz_npy(const uint8_t *bytes, size_t size);

#define FUZZ_REQUIRE(condition, detail) ((condition) ? (void)0 : fuzz_abort(__FILE__, __LINE__, #condition, detail))
_Noreturn void fuzz_abort(const char *file, int line, const char *condition, const char *detail);

/* The path of a file in memory that holds the bytes until the next call. */
const char *fuzz_file(const void *bytes, size_t size);

/* Whether the message names the file, in one line that cannot steer a terminal. */
bool fuzz_blames(const char *message, const char *path);

#endif
