#include "dispatcher/rules/params.h"

#include "core/base/error.h"
#include "core/text/spelling.h"
#include "core/text/text.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct setting {
    char name[128];
    int64_t value;
} setting;

/* Returns where the next setting starts, or NULL if this one is malformed. */
static const char *read_setting(const char *text, setting *read)
{
    int value_at = 0;
    if (sscanf(text, " %127[^=, ] =%n", read->name, &value_at) != 1 || value_at == 0)
        return NULL;
    char *end = NULL;
    errno = 0;
    read->value = strtoll(text + value_at, &end, 10);
    if (end == text + value_at || errno != 0)
        return NULL;
    end += strspn(end, " ");
    return *end == ',' ? end + 1 : *end == '\0' ? end : NULL;
}

gemmux_status gemmux_params_check(const char *text)
{
    setting read;
    const char *rest = text;
    while (rest && *rest)
        rest = read_setting(rest, &read);
    if (text && !rest)
        return REFUSE("params is \"%s\", but must read like \"split_k=4,band=8\"", text);
    return GEMMUX_OK;
}

static int index_of(const gemmux_kernel *kernel, const char *name)
{
    for (int i = 0; kernel->params && kernel->params[i]; i++)
        if (gemmux_same_name(kernel->params[i]->name, name))
            return i;
    return -1;
}

static void format_unknown(const gemmux_kernel *kernel, const char *name, char *why, size_t why_size)
{
    gemmux_spelling spelling = { .typed = name };
    for (int i = 0; kernel->params && kernel->params[i]; i++)
        gemmux_spelling_offer(&spelling, kernel->params[i]->name);
    snprintf(why, why_size, "has no param \"%s\"", name);
    if (gemmux_spelling_guess(&spelling))
        gemmux_append(why, why_size, " (the nearest is \"%s\")", spelling.nearest);
}

bool gemmux_params_assign(const char *text, const gemmux_kernel *kernel, int64_t values[GEMMUX_MAX_PARAMS], char *why,
                          size_t why_size)
{
    setting read;
    while (text && *text && (text = read_setting(text, &read))) {
        const int index = index_of(kernel, read.name);
        if (index < 0) {
            format_unknown(kernel, read.name, why, why_size);
            return false;
        }
        values[index] = read.value;
    }
    return true;
}
