/* Compiles a kernel from a tile, an epilogue and types of input, and describes it to the host. */
#pragma once

#include "plugins/common/ampere/kernel.cuh"
#include "plugins/common/ampere/variant.cuh"

#include <tuple>

namespace ampere
{

/* The types' sums are of the type SUM or OTHER_SUM. */
template <class Epilogue, gemmux_type SUM, gemmux_type OTHER_SUM, class... Types>
class Family
{
    using First = std::tuple_element_t<0, std::tuple<Types...>>;

    template <class Type>
    static bool is_of(const gemmux_problem &problem)
    {
        return problem.a.type == Type::a_type && problem.b.type == Type::b_type;
    }

    static const char *refuses(const gemmux_problem &problem)
    {
        const gemmux_type sum = gemmux_sum_type(&problem);
        if (!(is_of<Types>(problem) || ...) || (sum != SUM && sum != OTHER_SUM))
            return "it has no loop for these types";
        if (problem.a.type == GEMMUX_F32 && problem.math != GEMMUX_MATH_TF32)
            return "f32 needs the math mode tf32";
        const bool k_major = gemmux_operand_is_transposed(&problem.a) && !gemmux_operand_is_transposed(&problem.b);
        return k_major || ((is_of<Types>(problem) && Types::transposes) || ...)
                   ? nullptr
                   : "8-bit inputs must be contiguous along k";
    }

  public:
    /* `outputs` are the feature bits of the types that C and D may have. */
    template <class Tile>
    static const gemmux_kernel *kernel(const char *name, const char *summary, uint64_t outputs, const Costs &costs,
                                       int least_sm = 80)
    {
        constexpr int RING_BYTES = Tile::stages * First::planes * (Tile::m + Tile::staged_n) * Tile::step_bytes;
        using Sums = SharedAccumulators<typename Epilogue::Accumulator, Tile>;
        constexpr int OVERRUN_BYTES = sizeof(SharedHeader) + Sums::bytes + (Row<Tile>::RUN - 1) * Sums::column_bytes;
        constexpr int SHARED_BYTES = sizeof(SharedHeader) + std::max(RING_BYTES, Sums::bytes);
        constexpr uint64_t INPUTS =
            ((GEMMUX_FEATURE_TYPE(Types::a_type) | (Types::a_type != Types::b_type ? GEMMUX_FEATURE_MIXED_INPUTS : 0)) |
             ...);
        static Variant variant = { gemm<Tile, Epilogue, Types...>,
                                   { Tile::m, Tile::n, Tile::step_bytes, Tile::threads, SHARED_BYTES, Tile::resident,
                                     First::through_l1, std::max(SHARED_BYTES, OVERRUN_BYTES) },
                                   costs,
                                   least_sm,
                                   refuses,
                                   Epilogue::takes,
                                   reduce_kernel<SUM, OTHER_SUM>,
                                   {} };
        return variant.listed(name, summary, INPUTS | outputs, Tile::step_bytes / First::size);
    }
};

} // namespace ampere
