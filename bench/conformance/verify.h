#ifndef GEMMUX_BENCH_VERIFY_H
#define GEMMUX_BENCH_VERIFY_H

#include "bench/conformance/lines.h"

/* Whether `after` is `before` with the right D, and no other byte changed. If not, bench_error gives the first wrong
 * element, their number and a map of them, or else the first stray write. It puts D's old bytes back into `after`. */
bool bench_verify(const bench_image *image, const bench_values *values, const char *before, char *after);

#endif
