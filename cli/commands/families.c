#include "cli/commands/commands.h"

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

enum { COLUMNS = 6, COLUMN_WIDTH = 15, SIZE = 4096 };

/* The CPU and the usual GPUs. The real GPU stands in for its own architecture, or else for the last. */
static void choose_columns(gemmux_device devices[COLUMNS])
{
    static const int32_t architectures[COLUMNS] = { 0, 80, 86, 89, 90, 100 };
    gemmux_device real = { .struct_size = sizeof real };
    bool unplaced = gemmux_device_describe(GEMMUX_DEVICE_CUDA, 0, &real) == GEMMUX_OK;
    for (int i = 0; i < COLUMNS; i++) {
        devices[i].struct_size = sizeof *devices;
        if (i == 0) {
            gemmux_device_describe(GEMMUX_DEVICE_CPU, 0, &devices[i]);
        } else if (unplaced && (real.sm == architectures[i] || i == COLUMNS - 1)) {
            devices[i] = real;
            unplaced = false;
        } else {
            gemmux_device_typical(architectures[i], &devices[i]);
        }
    }
}

static void print_cell(int column, const char *text, size_t length)
{
    printf(" %-*.*s", column == COLUMNS - 1 ? 0 : COLUMN_WIDTH, (int)length, text);
}

static void print_row(gemmux_context *ctx, const gemmux_problem *problem, const gemmux_device devices[COLUMNS])
{
    printf("  %-12s", problem->math == GEMMUX_MATH_TF32 ? "f32 as tf32" : gemmux_type_name(problem->a.type));
    for (int i = 0; i < COLUMNS; i++) {
        gemmux_explanation *explanation = NULL;
        gemmux_explain(ctx, problem, NULL, &devices[i], &explanation);
        const char *kernel = explanation && explanation->kernel ? explanation->kernel : "-";
        print_cell(i, kernel, strcspn(kernel, "/"));
        gemmux_explanation_destroy(explanation);
    }
    putchar('\n');
}

void cli_families_print(gemmux_context *ctx)
{
    gemmux_device devices[COLUMNS];
    choose_columns(devices);
    printf("\ntypes, and the plugin that the rules give a large product of each\n  %-12s", "");
    for (int i = 0; i < COLUMNS; i++) {
        char title[16] = "CPU";
        if (devices[i].kind == GEMMUX_DEVICE_CUDA)
            snprintf(title, sizeof title, "SM %d", devices[i].sm);
        print_cell(i, title, strlen(title));
    }
    putchar('\n');
    for (size_t i = 0; i < sizeof usual_types / sizeof *usual_types; i++) {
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
        print_row(ctx, &problem, devices);
    }
}
