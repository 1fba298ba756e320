/* The epilogue, as passes over the accumulators in place. A problem runs only those that it needs, and each only over
 * its width, so a short product executes few instructions. */
#pragma once

#include "plugins/tensorop_sm90/lean/part.cuh"

namespace hopper::lean
{

/* They stay bits, and change only through assembly that names the same register for input and output. Otherwise ptxas
 * copies them between the passes, and spills. */
using Accumulators = uint32_t[MAX_WIDTH / 2];

DEVICE void assign(uint32_t &value, float result)
{
    asm volatile("mov.b32 %0, %1;" : "+r"(value) : "f"(result));
}

DEVICE void scale_and_add(uint32_t &value, float scale, float addend)
{
    asm volatile("fma.rn.f32 %0, %0, %1, %2;" : "+r"(value) : "f"(scale), "f"(addend));
}

DEVICE void add_product(uint32_t &value, float x, float y)
{
    asm volatile("fma.rn.f32 %0, %1, %2, %0;" : "+r"(value) : "f"(x), "f"(y));
}

/* Adds another block's sums of a quad. */
template <bool IS_INTEGER>
DEVICE void add_quad(uint32_t *values, const float4 &sums)
{
#pragma unroll
    for (int i = 0; i < 4; i++) {
        if constexpr (IS_INTEGER)
            asm volatile("add.s32 %0, %0, %1;" : "+r"(values[i]) : "r"(__float_as_int((&sums.x)[i])));
        else
            asm volatile("add.f32 %0, %0, %1;" : "+r"(values[i]) : "f"((&sums.x)[i]));
    }
}

/* Calls `use(piece, its values)` for each 32 columns that hold some of the first `width`. What lies past these is
 * garbage, and is never stored. */
template <int MOST_COLUMNS = MAX_WIDTH, class Use>
DEVICE void for_each_piece(Accumulators &acc, int width, Use use)
{
#pragma unroll
    for (int piece = 0; piece < MOST_COLUMNS / SUBTILE_COLUMNS; piece++) {
        if (piece > 0 && width <= piece * SUBTILE_COLUMNS)
            return;
        use(piece, &acc[piece * SUBTILE_VALUES]);
    }
}

/* A thread's view of its group's table. */
class Table
{
    uint32_t rows, columns;
    float2 row_terms[2];

  public:
    DEVICE Table(uint32_t table, int warp)
        : rows(table + (16 * warp + threadIdx.x % 32 / 4) * TERM_BYTES),
          columns(table + (GROUP_ROWS + threadIdx.x % 4 * 2) * TERM_BYTES)
    {
    }

    DEVICE void read_rows()
    {
        row_terms[0] = shared_at<float2>(rows), row_terms[1] = shared_at<float2>(rows + 8 * TERM_BYTES);
    }

    template <bool IS_ALONG_Y>
    DEVICE void apply(int piece, uint32_t *values) const
    {
        float4 terms[4];
#pragma unroll
        for (int i = 0; i < 4 && IS_ALONG_Y; i++)
            terms[i] = shared_at<float4>(columns + (piece * SUBTILE_COLUMNS + i * 8) * TERM_BYTES);
#pragma unroll
        for (int i = 0; i < SUBTILE_VALUES; i++) {
            const float2 term = !IS_ALONG_Y ? row_terms[i / 2 % 2]
                                : i % 2     ? float2{ terms[i / 4].z, terms[i / 4].w }
                                            : float2{ terms[i / 4].x, terms[i / 4].y };
            scale_and_add(values[i], term.x, term.y);
        }
    }
};

/* Alpha, the scales and the bias. */
DEVICE void apply_terms(const Params &params, Table table, Accumulators &acc)
{
    const int passes = params.form.passes, width = params.output.width;
    const auto along_x = [&](int piece, uint32_t *values) { table.apply<false>(piece, values); };
    if (passes & ~ALONG_Y)
        table.read_rows();
    if (passes & X_FIRST)
        for_each_piece(acc, width, along_x);
    if (passes & ALONG_Y)
        for_each_piece(acc, width, [&](int piece, uint32_t *values) { table.apply<true>(piece, values); });
    if (passes & X_LAST)
        for_each_piece(acc, width, along_x);
}

DEVICE void apply_curve(const Curve &curve, uint32_t *values)
{
#pragma unroll
    for (int i = 0; i < SUBTILE_VALUES; i++)
        assign(values[i], curve.value(__uint_as_float(values[i])));
}

DEVICE void activate(const Terms &terms, int width, Accumulators &acc)
{
    if (terms.activation == GEMMUX_RELU) {
        for_each_piece(acc, width, [&](int, uint32_t *values) {
#pragma unroll
            for (int i = 0; i < SUBTILE_VALUES; i++)
                asm volatile("max.NaN.f32 %0, %0, 0.0;" : "+r"(values[i]));
        });
    } else if (terms.activation != GEMMUX_NO_ACTIVATION) {
        for_each_piece(acc, width, [&](int, uint32_t *values) { apply_curve(terms.curve, values); });
    }
}

/* An i32 result saturates, so it is worked out in f64. */
DEVICE void finish_integers(const Terms &terms, const float (&c)[SUBTILE_VALUES], uint32_t *values)
{
#pragma unroll
    for (int i = 0; i < SUBTILE_VALUES; i++)
        assign(values[i], __int_as_float(gemmux_f64_to_i32(terms.integer_alpha * int32_t(values[i]) +
                                                           terms.integer_beta * __float_as_int(c[i]))));
}

/* The last pass, which leaves D in its slot, in the place of any C. */
template <class Part, Finish FINISH, bool IS_INTEGER>
DEVICE void finish(const Params &params, const Part &part, Table table, Accumulators &acc)
{
    if (FINISH == WITH_TERMS && !Part::y_contiguous && !IS_INTEGER)
        table.read_rows();
    for_each_piece(acc, params.output.width, [&](int piece, uint32_t *values) {
        float c[SUBTILE_VALUES] = {};
        if constexpr (FINISH == WITH_C)
            part.read(piece, c);
        if constexpr (IS_INTEGER && FINISH != BARE) {
            finish_integers(params.terms, c, values);
        } else if constexpr (FINISH == WITH_TERMS) {
            table.apply<Part::y_contiguous>(piece, values);
        } else if constexpr (FINISH == WITH_C) {
#pragma unroll
            for (int i = 0; i < SUBTILE_VALUES; i++)
                add_product(values[i], params.terms.beta, c[i]);
        }
        part.write(piece, values);
    });
}

} // namespace hopper::lean
