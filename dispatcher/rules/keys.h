/* The things that a rule's `when` can test: how each is read from JSON, measured on a problem, and put into words. */
#ifndef GEMMUX_DISPATCHER_SUBJECTS_H
#define GEMMUX_DISPATCHER_SUBJECTS_H

#include "dispatcher/rules/json.h"

#include <gemmux/plugin.h>

/* In the order in which they are tested, so that the broadest mismatch is the one reported. */
typedef enum gemmux_subject {
    GEMMUX_SUBJECT_DEVICE,
    GEMMUX_SUBJECT_SM,
    GEMMUX_SUBJECT_GPU, /* the one that is text: it has no value */
    GEMMUX_SUBJECT_IN,
    GEMMUX_SUBJECT_IN_A,
    GEMMUX_SUBJECT_IN_B,
    GEMMUX_SUBJECT_OUT,
    GEMMUX_SUBJECT_MATH,
    GEMMUX_SUBJECT_TRANS,
    GEMMUX_SUBJECT_M,
    GEMMUX_SUBJECT_N,
    GEMMUX_SUBJECT_K,
    GEMMUX_SUBJECT_BATCH,
    GEMMUX_SUBJECT_ALIGN,
    GEMMUX_SUBJECT_EPILOGUE,
    GEMMUX_SUBJECT_INVARIANT,
    GEMMUX_SUBJECT_COUNT
} gemmux_subject;

extern const char *const gemmux_subject_keys[GEMMUX_SUBJECT_COUNT];

/* Whether its values are numbers, of which a range can be given. */
bool gemmux_subject_is_ordered(gemmux_subject subject);

/* The name of a value, or NULL for a number. */
const char *gemmux_subject_value_name(gemmux_subject subject, int64_t value);

gemmux_status gemmux_subject_read(gemmux_subject subject, const gemmux_json *json, int64_t *value);

/* For GEMMUX_SUBJECT_IN this is A's type. */
int64_t gemmux_subject_measure(gemmux_subject subject, const gemmux_problem *problem, const gemmux_device *device);

#endif
