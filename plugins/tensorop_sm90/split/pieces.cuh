/* An f32 is exactly the sum of three bf16 pieces: high, middle and low. In the workspace a row of A, or a column of B,
 * is a line of steps:
 *
 *     | 64 high | 64 middle | 64 low | 64 high | 64 middle | 64 low | ...      zeros fill the last step
 *
 * A complex product is a real one of twice the m and k. B and D keep their own layout, real and imaginary parts in
 * turn, and each element of A becomes | re -im |
 *                                     | im  re |. */
#pragma once

#include "plugins/common/launch.cuh"
#include "plugins/common/simt/call.cuh"

namespace split
{

enum Piece { HIGH, MIDDLE, LOW, PIECES };
constexpr int STEP_REALS = 64, STEP_PIECES = PIECES * STEP_REALS;

inline int parts_of(const gemmux_problem &problem)
{
    return 1 + gemmux_type_is_complex(problem.d.type);
}

inline int64_t steps_of(const gemmux_problem &problem)
{
    return ceil_div(parts_of(problem) * problem.k, STEP_REALS);
}

/* The bytes of workspace that one step of all lines takes. A matrix that the batch shares is cut once. */
double bytes_per_step(const gemmux_problem &problem);

/* The real product that the tensor cores see: the pieces of A and B as bf16 operands, with C and D as f32. */
gemmux_problem product_of_pieces(const gemmux_problem &problem);

/* How the pieces of A or B are made. Blocks count along k, then across, then through the batch. */
struct PieceLayout {
    Divisor tiles, modes[GEMMUX_BATCH_MODES - 1];
    int blocks;
    int64_t offset; /* in the workspace */
};

struct Cutting {
    PieceLayout a, b;
    Divisor steps;
};

gemmux_status prepare_cutting(const gemmux_problem &problem, Cutting *cutting);

/* Once for each call, before it cuts. */
gemmux_status reset_range_check(const gemmux_problem &problem, const gemmux_args &args);

gemmux_status cut(const Cutting &cutting, const Call &call, const gemmux_problem &problem, const gemmux_args &args);

} // namespace split
