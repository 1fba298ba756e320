#include "cli/commands/commands.h"

#include "cli/support/terminal.h"
#include "core/text/text.h"

#include <gemmux/inspect.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static const struct {
    gemmux_type in, out;
    gemmux_math math;
} usual_types[] = {
    { .in = GEMMUX_F16, GEMMUX_F16 },
    { .in = GEMMUX_BF16, GEMMUX_BF16 },
    { .in = GEMMUX_E4M3, GEMMUX_BF16 },
    { .in = GEMMUX_E5M2, GEMMUX_BF16 },
    { .in = GEMMUX_I8, GEMMUX_I32 },
    { .in = GEMMUX_F32, GEMMUX_F32, GEMMUX_MATH_TF32 },
    { .in = GEMMUX_F32, GEMMUX_F32 },
    { .in = GEMMUX_F64, GEMMUX_F64 },
    { .in = GEMMUX_C16, GEMMUX_C16 },
    { .in = GEMMUX_CBF16, GEMMUX_CBF16 },
    { .in = GEMMUX_C32, GEMMUX_C32 },
    { .in = GEMMUX_C64, GEMMUX_C64 },
    { .in = GEMMUX_PLANAR_F16, GEMMUX_PLANAR_F16 },
    { .in = GEMMUX_PLANAR_BF16, GEMMUX_PLANAR_BF16 },
    { .in = GEMMUX_PLANAR_F32, GEMMUX_PLANAR_F32 },
    { .in = GEMMUX_PLANAR_F64, GEMMUX_PLANAR_F64 },
};

enum { SIZE = 4096, TYPES = sizeof usual_types / sizeof *usual_types, DEVICES = 6, LINE_SIZE = 512 };

/* For each usual type, the kernel of a large product on one device, or NULL. */
typedef struct choices {
    const char *kernel[TYPES];
} choices;

/* The CPU and the usual GPUs. The real GPU stands in for its own architecture, or else for the last. */
static void choose_devices(gemmux_device devices[DEVICES])
{
    static const int32_t architectures[DEVICES] = { 0, 80, 86, 89, 90, 100 };
    gemmux_device real = { .struct_size = sizeof real };
    bool unplaced = gemmux_device_describe(GEMMUX_DEVICE_CUDA, 0, &real) == GEMMUX_OK;
    for (int i = 0; i < DEVICES; i++) {
        devices[i].struct_size = sizeof *devices;
        if (i == 0) {
            gemmux_device_describe(GEMMUX_DEVICE_CPU, 0, &devices[i]);
        } else if (unplaced && (real.sm == architectures[i] || i == DEVICES - 1)) {
            devices[i] = real;
            unplaced = false;
        } else {
            gemmux_device_typical(architectures[i], &devices[i]);
        }
    }
}

static choices choices_on(gemmux_context *ctx, const gemmux_device *device)
{
    choices chosen;
    for (int i = 0; i < TYPES; i++) {
        const gemmux_problem problem = {
            .struct_size = sizeof problem,
            .math = usual_types[i].math,
            .m = SIZE,
            .n = SIZE,
            .k = SIZE,
            .a = { usual_types[i].in, .row_stride = SIZE, .col_stride = 1 },
            .b = { usual_types[i].in, .row_stride = 1, .col_stride = SIZE },
            .d = { usual_types[i].out, .row_stride = 1, .col_stride = SIZE },
        };
        gemmux_explanation *explanation = NULL;
        gemmux_explain(ctx, &problem, NULL, device, &explanation);
        chosen.kernel[i] = explanation ? explanation->kernel : NULL;
        gemmux_explanation_destroy(explanation);
    }
    return chosen;
}

static bool same_plugin(const char *kernel, const char *other)
{
    return kernel && other ? strncmp(kernel, other, strcspn(kernel, "/") + 1) == 0 : kernel == other;
}

static bool same_plugins(const choices *one, const choices *other)
{
    for (int i = 0; i < TYPES; i++)
        if (!same_plugin(one->kernel[i], other->kernel[i]))
            return false;
    return true;
}

/* A line for each plugin, with its types. */
static void print_choices(const char *title, choices chosen)
{
    for (int first = 0; first < TYPES; first++) {
        const char *kernel = chosen.kernel[first];
        char types[LINE_SIZE] = "";
        int count = 0;
        if (!kernel)
            continue;
        for (int i = first; i < TYPES; i++) {
            if (same_plugin(kernel, chosen.kernel[i])) {
                gemmux_append(types, sizeof types, " %s",
                              usual_types[i].math == GEMMUX_MATH_TF32 ? "tf32" : gemmux_type_name(usual_types[i].in));
                chosen.kernel[i] = NULL;
                count++;
            }
        }
        const int column = printf("  %-11s  %.*s:", title, (int)strcspn(kernel, "/"), kernel);
        cli_print_wrapped(stdout, column, column + 1, "%s", count == TYPES ? " all types" : types);
        title = "";
    }
}

void cli_families_print(gemmux_context *ctx)
{
    gemmux_device devices[DEVICES];
    choices chosen[DEVICES];

    choose_devices(devices);
    for (int i = 0; i < DEVICES; i++)
        chosen[i] = choices_on(ctx, &devices[i]);
    puts("\nthe plugin that the rules give a large product of each type");
    print_choices("CPU", chosen[0]);
    for (int first = 1, next; first < DEVICES; first = next) {
        char title[LINE_SIZE] = "SM";
        for (next = first; next < DEVICES && same_plugins(&chosen[first], &chosen[next]); next++)
            gemmux_append(title, sizeof title, "%s %d", next > first ? "," : "", devices[next].sm);
        print_choices(title, chosen[first]);
    }
}
