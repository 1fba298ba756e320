/* How the library reports: a message per thread for failures, and lines on stderr where there is no caller. */
#ifndef GEMMUX_CORE_BASE_ERROR_H
#define GEMMUX_CORE_BASE_ERROR_H

#include <gemmux/base.h>
#include <stdbool.h>

/* Sets this thread's gemmux_last_error, which the arguments may quote, and returns `status`. */
gemmux_status gemmux_fail(gemmux_status status, const char *format, ...) __attribute__((format(printf, 2, 3), cold));

/* gemmux_fail sets it. Clear it before calling a plugin, to learn whether its failure came with a message. */
extern _Thread_local bool gemmux_has_new_error __attribute__((visibility("hidden")));

/* The status is repeated so that compilers and analysers can see that a refusal is never GEMMUX_OK. */
#define REFUSE_WITH(status, ...) (gemmux_fail(status, __VA_ARGS__), status)
#define REFUSE(...) REFUSE_WITH(GEMMUX_ERROR_ARGUMENT, __VA_ARGS__)
#define REFUSE_LAYOUT(...) REFUSE_WITH(GEMMUX_ERROR_LAYOUT, __VA_ARGS__)
#define REFUSE_PLUGIN(...) REFUSE_WITH(GEMMUX_ERROR_PLUGIN, __VA_ARGS__)

/* Returns a step's failure, in a function that has nothing to clean up. */
#define TRY(step)                                                                                                      \
    do {                                                                                                               \
        const gemmux_status tried = (step);                                                                            \
        if (tried != GEMMUX_OK)                                                                                        \
            return tried;                                                                                              \
    } while (0)

/* One line on stderr, for a fault that has no caller to tell. */
void gemmux_warn(const char *format, ...) __attribute__((format(printf, 1, 2), cold));

/* One line on stderr if GEMMUX_LOG is set. */
void gemmux_log(const char *format, ...) __attribute__((format(printf, 1, 2)));
bool gemmux_log_enabled(void);

#endif
