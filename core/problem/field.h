/* The numbers in a gemmux_problem by name, as a workload's `more` gives them: "bias.axis=2 a.batch_stride1=4096".
 * The library and the command each have a copy of this code. */
#ifndef GEMMUX_CORE_FIELD_H
#define GEMMUX_CORE_FIELD_H

#include <gemmux/problem.h>
#include <stdbool.h>

enum { GEMMUX_FIELD_NAME_SIZE = 32 };

typedef struct gemmux_field {
    char name[GEMMUX_FIELD_NAME_SIZE];
    size_t offset, size;
} gemmux_field;

/* False past the last. */
bool gemmux_field_at(int index, gemmux_field *field);

int64_t gemmux_field_get(const gemmux_field *field, const gemmux_problem *problem);

/* False if the value does not fit. */
bool gemmux_field_set(const gemmux_field *field, gemmux_problem *problem, int64_t value);

#endif
