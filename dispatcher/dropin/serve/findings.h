/* What GEMMUX_VERIFY has found in this process, which is reported at exit. */
#ifndef GEMMUX_DISPATCHER_DROPIN_SERVE_FINDINGS_H
#define GEMMUX_DISPATCHER_DROPIN_SERVE_FINDINGS_H

#include <gemmux/problem.h>
#include <stdbool.h>

/* Whether the problem has been compared, in that gemmux_dropin_form. */
bool gemmux_findings_cover(const gemmux_problem *problem, int form);

/* Takes a gemmux_difference. One that rounding does not explain is also printed at once. */
void gemmux_findings_add(const gemmux_problem *problem, int form, const char *routine, double difference);

/* Notes why a call could not be compared. A later call of the problem still may be. The string is never freed. */
void gemmux_findings_skip(const gemmux_problem *problem, int form, const char *cause);

#endif
