/* Defines ISA, given its TARGET, VECTOR_BYTES, the ROWS of a tile, and `missing`. */
#include "plugins/common/numeric/integer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define FUNCTION TARGET static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 8")
#define VECTORS GEMMUX_TRIANGULAR_VECTORS

#define REAL float
#define NAME(name) name##_f32
#include "plugins/triangular/run_template.h"

#define REAL double
#define NAME(name) name##_f64
#include "plugins/triangular/run_template.h"

const gemmux_triangular_isa ISA = { missing, VECTOR_BYTES, run_f32, run_f64 };
