/* What the kernel knows of a type of input: its size, its instruction, and where that leaves the accumulators.
 *
 * In every instruction a lane holds two words for each 8 rows of A or columns of B. With g = lane / 4 and
 * t = lane % 4, they lie in row g, at word t of the first and of the second half of the instruction's slice of k.
 * A lane's accumulator i lies in row g + 8 * (i / 2) and column 2 * t + i % 2. */
#pragma once

#include "plugins/common/ptx/cvt.cuh"
#include "plugins/common/ptx/mma.cuh"

#include <gemmux/base.h>

namespace ampere
{

template <class Word, int PLANES>
struct Fragment {
    Word words[PLANES][2];
};

/* With sa and sb -1 for a conjugated operand and else 1, and s = sa sb:
 *
 *     real = Ar Br - s Ai Bi          imag = sa (Ai Br + s Ar Bi)
 *
 * So one loop covers all conjugations by flipping sign bits, and sa is left to the end. */
struct Conjugates {
    bool a, one; /* sa is -1; s is */
};

/* All that follows from the sizes of an element, a word and an accumulator. A type adds `multiply`, which takes a
 * fragment of B and one of A for each 8 of its `rows`. */
template <gemmux_type A, gemmux_type B, int SIZE, class WordType, class AccumulatorType>
struct Traits {
    static constexpr gemmux_type a_type = A, b_type = B;
    static constexpr int size = SIZE, planes = 1;
    static constexpr int rows = 16;                           /* of A, in one instruction */
    static constexpr int slice = 8 * sizeof(WordType) / SIZE; /* of k, likewise */
    static constexpr bool transposes = SIZE > 1;              /* if not, A and B must be contiguous along k */
    static constexpr bool through_l1 = false;                 /* the copies of A and B */
    using Word = WordType;
    using Accumulator = AccumulatorType;
    using Operand = Fragment<Word, 1>;
    using Accumulators = Accumulator[4];

    static DEVICE Accumulator sum(const Accumulators &acc, int i, Conjugates)
    {
        return acc[i];
    }
};

/* `a` is two fragments. */
template <gemmux_type A, gemmux_type B = A, class Accumulator, class FragmentA, class FragmentB>
DEVICE void mma_fragments(Accumulator (&acc)[4], const FragmentA *a, const FragmentB &b, int plane_a = 0)
{
    mma<A, B>(acc, { a[0].words[plane_a][0], a[1].words[plane_a][0], a[0].words[plane_a][1], a[1].words[plane_a][1] },
              b.words[0][0], b.words[0][1]);
}

template <gemmux_type TYPE>
struct Half : Traits<TYPE, TYPE, 2, uint32_t, float> {
    template <class A, class B>
    static DEVICE void multiply(float (&acc)[4], const A *a, const B &b, Conjugates, int plane_a = 0)
    {
        mma_fragments<TYPE>(acc, a, b, plane_a);
    }
};

struct Tf32 : Traits<GEMMUX_F32, GEMMUX_F32, 4, uint32_t, float> {
    /* The tensor core would truncate. The compiler rounds each fragment once, however often it is used. */
    static DEVICE Operand rounded(Operand x)
    {
#pragma unroll
        for (uint32_t &word : x.words[0])
            word = cvt_rna_tf32(__uint_as_float(word));
        return x;
    }

    static DEVICE void multiply(Accumulators &acc, const Operand *a, const Operand &b, Conjugates)
    {
        const Operand x[] = { rounded(a[0]), rounded(a[1]) }, y = rounded(b);
        mma_fragments<GEMMUX_F32>(acc, x, y);
    }
};

struct I8 : Traits<GEMMUX_I8, GEMMUX_I8, 1, uint32_t, int32_t> {
    static DEVICE void multiply(Accumulators &acc, const Operand *a, const Operand &b, Conjugates)
    {
        mma_fragments<GEMMUX_I8>(acc, a, b);
    }
};

/* FP8 accumulators keep only 13 fraction bits on the tensor core, so each instruction starts from zero. */
template <gemmux_type A, gemmux_type B>
struct Fp8 : Traits<A, B, 1, uint32_t, float> {
    template <class Operand>
    static DEVICE void multiply(float (&acc)[4], const Operand *a, const Operand &b, Conjugates)
    {
        float products[4] = {};
        mma_fragments<A, B>(products, a, b);
#pragma unroll
        for (int i = 0; i < 4; i++)
            acc[i] += products[i];
    }
};

struct F64 : Traits<GEMMUX_F64, GEMMUX_F64, 8, double, double> {
    static DEVICE void multiply(Accumulators &acc, const Operand *a, const Operand &b, Conjugates)
    {
#if __CUDA_ARCH__ >= 900 /* where the small instruction has only half the rate */
        mma_m16n8k8(acc, { a[0].words[0][0], a[1].words[0][0], a[0].words[0][1], a[1].words[0][1] }, b.words[0][0],
                    b.words[0][1]);
#else
#pragma unroll
        for (int i = 0; i < 4; i++)
            mma_m8n8k4(acc[i % 2 * 2], acc[i % 2 * 2 + 1], a[i % 2].words[0][i / 2], b.words[0][i / 2]);
#endif
    }
};

/* For lines that start in the middle of a sector. Past L1, each of their chunks would fetch a whole sector. */
struct F64ThroughL1 : F64 {
    static constexpr bool through_l1 = true;
};

/* One real instruction is a complex one of 8 x 8 x 4, since a fragment's two words are the parts of one element:
 *
 *     | real |    | Ar  -s Ai | | Br |
 *     | imag | += | Ai   s Ar | | Bi | */
struct C64 : Traits<GEMMUX_C64, GEMMUX_C64, 16, double, double2> {
    static constexpr int rows = 8;
    using Accumulators = F64::Accumulators;

    /* On the integer units, to leave the FP64 units to the products. */
    static DEVICE double negated_if(bool negates, double x)
    {
        return __longlong_as_double(__double_as_longlong(x) ^ uint64_t(negates) << 63);
    }

    static DEVICE void multiply(Accumulators &acc, const Operand *a, const Operand &b, Conjugates conjugates)
    {
        const double real = a->words[0][0], imag = a->words[0][1];
        const Operand square[] = { { real, negated_if(!conjugates.one, imag) },
                                   { imag, negated_if(conjugates.one, real) } };
        F64::multiply(acc, square, b, conjugates);
    }

    static DEVICE Accumulator sum(const Accumulators &acc, int i, Conjugates conjugates)
    {
        return { acc[i], negated_if(conjugates.a, acc[2 + i]) };
    }
};

} // namespace ampere
