/* A program as one was written for release 0.2.0, built against that release's headers. Its calls reach the options
 * and the functions that were new in it. */
#include <gemmux/gemmux.h>

#include <stdio.h>
#include <stdlib.h>

static float d[2][2];

static void require(gemmux_status status)
{
    if (status != GEMMUX_OK) {
        fprintf(stderr, "%s\n", gemmux_last_error());
        exit(1);
    }
}

static gemmux_view view(const void *data, gemmux_type type, int rank, const int64_t *shape)
{
    gemmux_view made;
    require(gemmux_view_strided(data, type, rank, shape, NULL, &made));
    return made;
}

static gemmux_view square(const void *data, gemmux_type type)
{
    return view(data, type, 2, (int64_t[]){ 2, 2 });
}

static void print(const char *what)
{
    printf("%s: %g %g %g %g\n", what, d[0][0], d[0][1], d[1][0], d[1][1]);
}

static void multiply(const char *what, gemmux_view a, gemmux_view b, const gemmux_matmul_options *options)
{
    const gemmux_view result = square(d, GEMMUX_F32);
    require(gemmux_matmul(NULL, &a, &b, &result, options, NULL));
    print(what);
}

int main(void)
{
    static const float x[2][2] = { { 1, 2 }, { 3, 4 } }, identity[2][2] = { { 1, 0 }, { 0, 1 } };
    static const float signs[2][2] = { { 1, 0 }, { 0, -1 } }, experts[2][2][2] = { { { 1, 2 } }, { { 0 }, { 1, 2 } } };
    static const int32_t ends[] = { 1, 2 };
    static const float scales[] = { 2, 4 }, lower[2][2] = { { 2, 0 }, { 2, 4 } };
    static const uint8_t codes[] = { 0xA9, 0x87 }; /* 1, 2, -1 and 0 */
    const gemmux_view a = square(x, GEMMUX_F32), b = square(identity, GEMMUX_F32), gate = square(signs, GEMMUX_F32);
    const gemmux_view offsets = view(ends, GEMMUX_I32, 1, (int64_t[]){ 2 });
    const gemmux_view row_scales = view(scales, GEMMUX_F32, 2, (int64_t[]){ 2, 1 });

    gemmux_matmul_options options = gemmux_matmul_defaults();
    options.ragged = GEMMUX_RAGGED_M;
    options.offsets = &offsets;
    multiply("grouped", a, view(experts, GEMMUX_F32, 3, (int64_t[]){ 2, 2, 2 }), &options);

    options = gemmux_matmul_defaults();
    options.a_blocks = (gemmux_blocks){ .scales = &row_scales, .rows = 1, .cols = 2 };
    multiply("int4", square(codes, GEMMUX_U4B8), b, &options);

    options = gemmux_matmul_defaults();
    options.gated = GEMMUX_FACTOR_B;
    options.gate = &gate;
    options.activation = GEMMUX_RELU;
    multiply("gated", a, b, &options);

    options = gemmux_matmul_defaults();
    options.aux = &a;
    options.aux_use = GEMMUX_AUX_RESIDUAL;
    multiply("residual", a, b, &options);

    require(gemmux_strsm(NULL, GEMMUX_ROW_MAJOR, GEMMUX_LEFT, GEMMUX_LOWER, GEMMUX_OP_N, GEMMUX_NON_UNIT, 2, 2, 1,
                         &lower[0][0], 2, &d[0][0], 2, NULL));
    print("trsm");
    return 0;
}
