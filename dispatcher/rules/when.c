/* A `when` holds if each of its conditions does, and a condition if any of its terms does. */
#include "dispatcher/rules/when.h"

#include "core/text/text.h"
#include "dispatcher/rules/keys.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { GPU_NAME_SIZE = sizeof((gemmux_device *)0)->name, MOST_TERM_PAIRS = 4096 };

/* A single value is a range of one. */
typedef struct term {
    int64_t min, max, multiple_of;
    char *gpu;
} term;

struct gemmux_condition {
    gemmux_condition *next;
    gemmux_key key;
    size_t count;
    term terms[];
};

static gemmux_status read_range(gemmux_key key, const gemmux_json *json, term *range)
{
    enum { MIN, MAX, MULTIPLE_OF, KEYS };
    static const char *const keys[KEYS] = { "min", "max", "multiple_of" };
    const gemmux_json *members[KEYS];
    gemmux_status status = gemmux_json_members(json, keys, KEYS, members);
    if (status == GEMMUX_OK && members[MIN])
        status = gemmux_key_read(key, members[MIN], &range->min);
    if (status == GEMMUX_OK && members[MAX])
        status = gemmux_key_read(key, members[MAX], &range->max);
    if (status == GEMMUX_OK && members[MULTIPLE_OF])
        status = gemmux_json_integer(members[MULTIPLE_OF], 1, GEMMUX_JSON_MAX_INTEGER, &range->multiple_of);
    if (status != GEMMUX_OK)
        return status;
    if (!members[MIN] && !members[MAX] && !members[MULTIPLE_OF])
        return gemmux_json_expected(json, "\"min\", \"max\" or \"multiple_of\" in it");
    if (range->max - range->max % range->multiple_of < range->min)
        return gemmux_json_fail(json, "no value lies in this range of \"%s\"", gemmux_key_names[key]);
    return GEMMUX_OK;
}

/* For a range written as text, such as ">=32" or "32-128". */
static gemmux_status refuse_text_range(const gemmux_json *json)
{
    char expected[128] = "a number, or a range such as { \"min\": 32, \"max\": 128 }", *end;
    const bool is_min = json->text[0] == '>', is_inclusive = json->text[1] == '=';
    const char *digits = json->text + 1 + is_inclusive;
    const long long bound = strtoll(digits, &end, 10);
    if (strchr("<>", json->text[0]) && end != digits && !*end && bound >= 0 && bound < GEMMUX_JSON_MAX_INTEGER)
        snprintf(expected, sizeof expected, "{ \"%s\": %lld } to say that", is_min ? "min" : "max",
                 is_inclusive ? bound
                 : is_min     ? bound + 1
                              : bound - 1);
    return gemmux_json_expected(json, expected);
}

static gemmux_status read_term(gemmux_key key, const gemmux_json *json, term *result)
{
    *result = (term){ .min = 0, .max = INT64_MAX, .multiple_of = 1 };
    if (key == GEMMUX_KEY_GPU) {
        if (!*json->text || strlen(json->text) >= GPU_NAME_SIZE)
            return gemmux_json_expected(json, "a GPU's name, or words from it such as \"H100\"");
        result->gpu = strdup(json->text);
        return result->gpu ? GEMMUX_OK : gemmux_json_no_memory(json->source);
    }
    if (json->kind == GEMMUX_JSON_OBJECT && gemmux_key_is_ordered(key))
        return read_range(key, json, result);
    const gemmux_status status = gemmux_key_read(key, json, &result->min);
    result->max = result->min;
    if (status != GEMMUX_OK && gemmux_key_is_ordered(key) && *json->text &&
        (strpbrk(json->text, "<>") || strpbrk(json->text + 1, "-:+") || strstr(json->text, "..")))
        return refuse_text_range(json);
    return status;
}

static gemmux_status read_condition(gemmux_key key, const gemmux_json *json, gemmux_condition **link)
{
    const size_t count = gemmux_json_item_count(json);
    if (count == 0)
        return gemmux_json_expected(json, "at least one value");
    gemmux_condition *condition = *link = calloc(1, sizeof *condition + count * sizeof(term));
    if (!condition)
        return gemmux_json_no_memory(json->source);
    condition->key = key;
    condition->count = count;

    gemmux_status status = GEMMUX_OK;
    const gemmux_json *item = gemmux_json_first_item(json);
    for (size_t i = 0; i < count && status == GEMMUX_OK; i++, item = item->next)
        status = read_term(key, item, &condition->terms[i]);
    return status;
}

gemmux_status gemmux_when_read(const gemmux_json *json, gemmux_condition **when)
{
    const gemmux_json *members[GEMMUX_KEY_COUNT];
    gemmux_status status = gemmux_json_members(json, gemmux_key_names, GEMMUX_KEY_COUNT, members);
    for (gemmux_key key = 0; key < GEMMUX_KEY_COUNT && status == GEMMUX_OK; key++) {
        if (members[key])
            status = read_condition(key, members[key], when);
        if (*when)
            when = &(*when)->next;
    }
    return status;
}

bool gemmux_when_add_defaults(gemmux_condition **when)
{
    for (gemmux_key key = GEMMUX_FIRST_RARE_KEY; key < GEMMUX_KEY_COUNT; key++) {
        while (*when && (*when)->key < key)
            when = &(*when)->next;
        if (*when && (*when)->key == key)
            continue;
        gemmux_condition *added = malloc(sizeof *added + sizeof(term));
        if (!added)
            return false;
        *added = (gemmux_condition){ *when, key, 1 };
        added->terms[0] = (term){ .multiple_of = 1 };
        *when = added;
    }
    return true;
}

void gemmux_when_destroy(gemmux_condition *when)
{
    while (when) {
        gemmux_condition *next = when->next;
        for (size_t i = 0; i < when->count; i++)
            free(when->terms[i].gpu);
        free(when);
        when = next;
    }
}

static bool is_in_word(char letter)
{
    return (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9');
}

static bool is_word_edge(const char *name, size_t at)
{
    return at == 0 || !is_in_word(name[at - 1]) || !is_in_word(name[at]);
}

/* The C library's own ways of ignoring case depend on the locale. Returns the length. */
static size_t copy_in_lower_case(const char *text, char copy[GPU_NAME_SIZE])
{
    size_t length = 0;
    for (; text[length] && length < GPU_NAME_SIZE - 1; length++)
        copy[length] = gemmux_lower_case(text[length]);
    copy[length] = '\0';
    return length;
}

/* Whether the pattern matches a run of whole words: "A100" is in "NVIDIA A100-SXM4-80GB", but "A10" is not. */
static bool gpu_is_named(const gemmux_device *device, const char *given)
{
    char name[GPU_NAME_SIZE], pattern[GPU_NAME_SIZE], words[GPU_NAME_SIZE];
    if (strcmp(device->name, given) == 0) /* as in each of the thousands of rules that tuning may write */
        return true;
    const size_t length = copy_in_lower_case(device->name, name);
    copy_in_lower_case(given, pattern);
    if (!strpbrk(pattern, "*?[") && !strstr(name, pattern))
        return false;
    for (size_t start = 0; start < length; start++) {
        for (size_t end = start + 1; end <= length && is_word_edge(name, start); end++) {
            if (!is_word_edge(name, end))
                continue;
            memcpy(words, name + start, end - start);
            words[end - start] = '\0';
            if (fnmatch(pattern, words, FNM_NOESCAPE) == 0)
                return true;
        }
    }
    return false;
}

static bool admits(const gemmux_condition *condition, int64_t value, const gemmux_device *device)
{
    for (const term *t = condition->terms; t < condition->terms + condition->count; t++)
        if (t->gpu ? gpu_is_named(device, t->gpu) : value >= t->min && value <= t->max && value % t->multiple_of == 0)
            return true;
    return false;
}

static bool lacks_key(const gemmux_device *device, gemmux_key key)
{
    return (key == GEMMUX_KEY_SM || key == GEMMUX_KEY_GPU) && device->kind != GEMMUX_DEVICE_CUDA;
}

/* Of the two input types, B's is tested once A's has passed. */
static int64_t value_to_test(const gemmux_condition *condition, const gemmux_problem *problem,
                             const gemmux_device *device)
{
    const int64_t value = gemmux_key_measure(condition->key, problem, device);
    return condition->key == GEMMUX_KEY_IN && admits(condition, value, device) ? problem->b.type : value;
}

static void format_value(gemmux_key key, int64_t value, const char *gpu, char *why, size_t size)
{
    const char *name = gemmux_key_value_name(key, value);
    if (key == GEMMUX_KEY_GPU)
        gemmux_append(why, size, "\"%s\"", gpu);
    else if (name)
        gemmux_append(why, size, "%s", name);
    else
        gemmux_append(why, size, "%" PRId64, value);
}

static void format_term(gemmux_key key, const term *t, char *why, size_t size)
{
    if (t->gpu || t->min == t->max) {
        format_value(key, t->min, t->gpu, why, size);
        return;
    }
    const bool has_min = t->min > 0, has_max = t->max < INT64_MAX;
    if (t->multiple_of > 1)
        gemmux_append(why, size, "a multiple of %" PRId64 "%s", t->multiple_of, has_min || has_max ? " that is " : "");
    if (has_min && has_max)
        gemmux_append(why, size, "from %" PRId64 " to %" PRId64, t->min, t->max);
    else if (has_min || has_max)
        gemmux_append(why, size, "at %s %" PRId64, has_min ? "least" : "most", has_min ? t->min : t->max);
}

static void format_failure(const gemmux_condition *condition, int64_t value, const gemmux_device *device, char *why,
                           size_t size)
{
    const gemmux_key key = condition->key;
    if (lacks_key(device, key)) {
        snprintf(why, size, "device is cpu, which has no %s", gemmux_key_names[key]);
        return;
    }
    snprintf(why, size, "%s is ", gemmux_key_names[key]);
    format_value(key, value, device->name, why, size);
    for (size_t i = 0; i < condition->count; i++) {
        gemmux_append(why, size, "%s", i == 0 ? ", not " : i + 1 == condition->count ? " or " : ", ");
        format_term(key, &condition->terms[i], why, size);
    }
}

bool gemmux_rule_holds(const gemmux_rule *rule, const gemmux_problem *problem, const gemmux_device *device, char *why,
                       size_t why_size)
{
    for (const gemmux_condition *condition = rule->when; condition; condition = condition->next) {
        const int64_t value = value_to_test(condition, problem, device);
        if (lacks_key(device, condition->key) || !admits(condition, value, device)) {
            if (why)
                format_failure(condition, value, device, why, why_size);
            return false;
        }
    }
    return true;
}

static const gemmux_condition *condition_on(const gemmux_condition *when, gemmux_key key)
{
    while (when && when->key != key)
        when = when->next;
    return when;
}

bool gemmux_when_tests(const gemmux_condition *when, gemmux_key key)
{
    return condition_on(when, key);
}

bool gemmux_when_allows(const gemmux_condition *when, gemmux_key key, int64_t min, int64_t max)
{
    const gemmux_condition *condition = condition_on(when, key);
    for (size_t i = 0; condition && i < condition->count; i++) {
        const term *t = &condition->terms[i];
        const int64_t top = t->max < max ? t->max : max, highest = top - top % t->multiple_of;
        if (highest >= t->min && highest >= min)
            return true;
    }
    return !condition;
}

double gemmux_when_least_cpu_work(const gemmux_condition *when)
{
    if (condition_on(when, GEMMUX_KEY_SM) || condition_on(when, GEMMUX_KEY_GPU) ||
        !gemmux_when_allows(when, GEMMUX_KEY_DEVICE, GEMMUX_DEVICE_CPU, GEMMUX_DEVICE_CPU))
        return INFINITY;
    double work = 1;
    for (gemmux_key key = GEMMUX_KEY_M; key <= GEMMUX_KEY_K; key++) {
        const gemmux_condition *condition = condition_on(when, key);
        int64_t least = condition ? INT64_MAX : 1;
        for (size_t i = 0; condition && i < condition->count; i++)
            least = condition->terms[i].min < least ? condition->terms[i].min : least;
        work *= least > 0 ? (double)least : key == GEMMUX_KEY_K ? 0 : 1;
    }
    return work;
}

bool gemmux_when_is_suspect(const gemmux_condition *when, gemmux_key key, char *why, size_t why_size)
{
    enum { LEAST_MISTYPED_SM = 300 }; /* __CUDA_ARCH__ has ten times the number */
    const gemmux_condition *condition = condition_on(when, key);
    if (!condition || !gemmux_key_is_ordered(key) || key == GEMMUX_KEY_ALIGN)
        return false;
    const term *t = condition->terms;
    for (size_t i = 0; key == GEMMUX_KEY_SM && i < condition->count; i++) {
        const int64_t sm = t[i].min >= LEAST_MISTYPED_SM ? t[i].min : t[i].max;
        if (sm >= LEAST_MISTYPED_SM && sm % 10 == 0) {
            snprintf(why, why_size, "sm %d is compute capability %d.0; for %d.%d write %d", (int)sm, (int)sm / 10,
                     (int)sm / 100, (int)sm / 10 % 10, (int)sm / 10);
            return true;
        }
    }
    if (key == GEMMUX_KEY_SM || condition->count != 2 || t[0].min != t[0].max || t[1].min != t[1].max ||
        t[1].min <= t[0].min + 1)
        return false;
    snprintf(why, why_size,
             "%s is %" PRId64 " or %" PRId64 ", and nothing between; a range is { \"min\": %" PRId64
             ", \"max\": %" PRId64 " }",
             gemmux_key_names[key], t[0].min, t[1].min, t[0].min, t[1].min);
    return true;
}

static bool holds_term(const gemmux_condition *condition, const term *narrow)
{
    const int64_t step = narrow->min == narrow->max ? narrow->min : narrow->multiple_of;
    for (const term *t = condition->terms; t < condition->terms + condition->count; t++)
        if (t->gpu ? strcasecmp(t->gpu, narrow->gpu) == 0
                   : t->min <= narrow->min && t->max >= narrow->max && step % t->multiple_of == 0)
            return true;
    return false;
}

bool gemmux_when_covers(const gemmux_condition *wide, const gemmux_condition *narrow)
{
    for (; wide; wide = wide->next) {
        if (wide->key == GEMMUX_KEY_DEVICE)
            continue;
        while (narrow && narrow->key < wide->key)
            narrow = narrow->next;
        if (!narrow || narrow->key != wide->key || narrow->count * wide->count > MOST_TERM_PAIRS)
            return false;
        for (size_t i = 0; i < narrow->count; i++)
            if (!holds_term(wide, &narrow->terms[i]))
                return false;
    }
    return true;
}
