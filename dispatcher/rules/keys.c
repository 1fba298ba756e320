#include "dispatcher/rules/keys.h"

#include "core/problem/names.h"
#include "core/text/sm_name.h"
#include "core/text/text.h"

const char *const gemmux_subject_keys[GEMMUX_SUBJECT_COUNT] = {
    "device", "sm", "gpu", "in", "in_a",  "in_b",  "out",      "math",
    "trans",  "m",  "n",   "k",  "batch", "align", "epilogue", "invariant",
};

#define NAMES(list) list, sizeof(list) / sizeof *(list)-1

static const struct {
    const char *const *name;
    int64_t count;
} vocabularies[GEMMUX_SUBJECT_COUNT] = {
    [GEMMUX_SUBJECT_DEVICE] = { NAMES(gemmux_device_names) },
    [GEMMUX_SUBJECT_MATH] = { NAMES(gemmux_math_names) },
    [GEMMUX_SUBJECT_TRANS] = { NAMES(gemmux_trans_names) },
    [GEMMUX_SUBJECT_EPILOGUE] = { NAMES(gemmux_epilogue_names) },
    [GEMMUX_SUBJECT_INVARIANT] = { NAMES(gemmux_truth_names) },
};

static bool is_type(gemmux_subject subject)
{
    return subject == GEMMUX_SUBJECT_IN || subject == GEMMUX_SUBJECT_IN_A || subject == GEMMUX_SUBJECT_IN_B ||
           subject == GEMMUX_SUBJECT_OUT;
}

bool gemmux_subject_is_ordered(gemmux_subject subject)
{
    return !is_type(subject) && !vocabularies[subject].name && subject != GEMMUX_SUBJECT_GPU;
}

const char *gemmux_subject_value_name(gemmux_subject subject, int64_t value)
{
    if (is_type(subject))
        return gemmux_type_name((gemmux_type)value);
    if (subject == GEMMUX_SUBJECT_DEVICE && value == GEMMUX_DEVICE_AUTO)
        return NULL;
    return value >= 0 && value < vocabularies[subject].count ? vocabularies[subject].name[value] : NULL;
}

static gemmux_status read_name(gemmux_subject subject, const gemmux_json *json, int64_t *value)
{
    const bool means_cuda = subject == GEMMUX_SUBJECT_DEVICE && gemmux_same_name(json->text, "gpu");
    const gemmux_type type = is_type(subject) ? gemmux_type_parse(json->text) : GEMMUX_NO_TYPE;
    if (means_cuda || type != GEMMUX_NO_TYPE) {
        *value = means_cuda ? GEMMUX_DEVICE_CUDA : type;
        return GEMMUX_OK;
    }

    const int64_t first = gemmux_subject_value_name(subject, 0) ? 0 : 1;
    const char *name;
    for (*value = first; (name = gemmux_subject_value_name(subject, *value)); ++*value)
        if (gemmux_same_name(json->text, name))
            return GEMMUX_OK;

    char list[256] = "one of:";
    for (int64_t i = first; (name = gemmux_subject_value_name(subject, i)); i++)
        gemmux_append(list, sizeof list, "%s %s", i == first ? "" : ",", name);
    return gemmux_json_expected(json, list);
}

static gemmux_status read_sm(const gemmux_json *json, int64_t *value)
{
    *value = json->kind == GEMMUX_JSON_NUMBER ? gemmux_sm_of_number(json->number) : gemmux_sm_of_name(json->text);
    return *value ? GEMMUX_OK : gemmux_json_expected(json, "a compute capability such as 90, 9.0 or \"sm_90\"");
}

static gemmux_status read_align(const gemmux_json *json, int64_t *value)
{
    if (gemmux_json_integer(json, 1, GEMMUX_MAX_ALIGN, value) != GEMMUX_OK || (*value & (*value - 1)) != 0)
        return gemmux_json_expected(json, "1, 2, 4, 8 or 16: these are bytes, and any more count as 16");
    return GEMMUX_OK;
}

gemmux_status gemmux_subject_read(gemmux_subject subject, const gemmux_json *json, int64_t *value)
{
    if (subject == GEMMUX_SUBJECT_SM)
        return read_sm(json, value);
    if (subject == GEMMUX_SUBJECT_ALIGN)
        return read_align(json, value);
    if (subject == GEMMUX_SUBJECT_INVARIANT && json->kind == GEMMUX_JSON_BOOLEAN) {
        *value = json->number != 0;
        return GEMMUX_OK;
    }
    if (gemmux_subject_is_ordered(subject))
        return gemmux_json_integer(json, 0, GEMMUX_JSON_MAX_INTEGER, value);
    return read_name(subject, json, value);
}

int64_t gemmux_subject_measure(gemmux_subject subject, const gemmux_problem *problem, const gemmux_device *device)
{
    switch (subject) {
    case GEMMUX_SUBJECT_DEVICE:
        return device->kind;
    case GEMMUX_SUBJECT_SM:
        return device->sm;
    case GEMMUX_SUBJECT_IN:
    case GEMMUX_SUBJECT_IN_A:
        return problem->a.type;
    case GEMMUX_SUBJECT_IN_B:
        return problem->b.type;
    case GEMMUX_SUBJECT_OUT:
        return problem->d.type;
    case GEMMUX_SUBJECT_MATH:
        return problem->math;
    case GEMMUX_SUBJECT_TRANS:
        return gemmux_trans_of(problem);
    case GEMMUX_SUBJECT_M:
        return problem->m;
    case GEMMUX_SUBJECT_N:
        return problem->n;
    case GEMMUX_SUBJECT_K:
        return problem->k;
    case GEMMUX_SUBJECT_BATCH:
        return gemmux_problem_batches(problem);
    case GEMMUX_SUBJECT_ALIGN:
        return gemmux_align_of(problem);
    case GEMMUX_SUBJECT_EPILOGUE:
        return gemmux_epilogue_of(problem);
    case GEMMUX_SUBJECT_INVARIANT:
        return gemmux_invariant_of(problem);
    default:
        return 0;
    }
}
