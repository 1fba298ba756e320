/* The ways in which people write a compute capability. Both functions return such as 90, or 0 for no such thing. */
#ifndef GEMMUX_CORE_TEXT_SM_NAME_H
#define GEMMUX_CORE_TEXT_SM_NAME_H

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* JSON cannot tell 9.0 from 9, so small numbers are taken for major.minor. No GPU that CUDA still runs is below 30. */
static inline int32_t gemmux_sm_of_number(double number)
{
    enum { LEAST_SM = 30, MOST_SM = 999 };
    const double sm = number < LEAST_SM ? 10 * number : number;
    return sm >= LEAST_SM && sm <= MOST_SM && fabs(sm - round(sm)) < 1e-9 ? (int32_t)round(sm) : 0;
}

/* "90", "9.0", "sm_90", "sm_90a" or "compute_90". */
static inline int32_t gemmux_sm_of_name(const char *text)
{
    char *end;
    if (strncasecmp(text, "sm", strlen("sm")) == 0)
        text += strlen("sm");
    else if (strncasecmp(text, "compute", strlen("compute")) == 0)
        text += strlen("compute");
    text += strspn(text, "_- ");
    double number = (double)strtol(text, &end, 10);
    if (end[0] == '.' && end[1] >= '0' && end[1] <= '9') {
        number += (end[1] - '0') / 10.0;
        end += 2;
    }
    return end[0] == '\0' || (strchr("aAfF", end[0]) && end[1] == '\0') ? gemmux_sm_of_number(number) : 0;
}

#endif
