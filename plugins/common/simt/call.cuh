/* A problem and its arguments as the tuned kernels receive them. */
#pragma once

#include "plugins/common/numeric/divisor.cuh"
#include "plugins/common/simt/number.cuh"

#include <gemmux/plugin.h>

constexpr uint64_t CALL_FEATURES = GEMMUX_FEATURE_BETA | GEMMUX_FEATURE_SEPARATE_C | GEMMUX_FEATURE_DEVICE_SCALARS |
                                   GEMMUX_FEATURE_BATCH | GEMMUX_FEATURE_BATCH_MODES | GEMMUX_FEATURE_POINTER_ARRAYS |
                                   GEMMUX_FEATURE_BIAS | GEMMUX_FEATURE_SCALES;
constexpr uint64_t ACTIVATIONS =
    GEMMUX_FEATURE_RELU | GEMMUX_FEATURE_GELU_TANH | GEMMUX_FEATURE_GELU_ERF | GEMMUX_FEATURE_SILU;

/* What the tuned kernels implement for elements of type T. */
template <class T>
constexpr uint64_t FEATURES_OF = GEMMUX_FEATURE_TYPE(TYPE_OF<T>) | CALL_FEATURES |
                                 (IS_COMPLEX<T> ? GEMMUX_FEATURE_CONJUGATE : ACTIVATIONS);

/* A place in the batch. */
struct Member {
    int index[GEMMUX_BATCH_MODES];
};

/* The matrices, or vectors, that one operand has in a batch. */
struct Series {
    const void *first;
    int64_t stride[GEMMUX_BATCH_MODES]; /* in bytes */
    bool holds_pointers;

    DEVICE char *at(const Member &member) const
    {
        const int *index = member.index;
        const char *address =
            static_cast<const char *>(first) + index[0] * stride[0] + index[1] * stride[1] + index[2] * stride[2];
        if (holds_pointers)
            address = *reinterpret_cast<const char *const *>(address);
        __builtin_assume(__isGlobal(address));
        return const_cast<char *>(address);
    }
};

/* A or B. Both are seen alike: k runs along them, and m or n across. */
struct Input {
    Series series;
    int64_t ld;
    int across;
    bool k_major; /* neighbours in memory are neighbours along k */
    bool conjugate;
    bool wide; /* see is_wide */
};

/* C or D. */
struct Output {
    Series series;
    int64_t ld;
    bool conjugate;
};

struct Vector {
    Series series;
    gemmux_type type;
    gemmux_axis axis;

    DEVICE int index(int row, int column) const
    {
        return axis == GEMMUX_PER_ROW ? row : axis == GEMMUX_PER_COLUMN ? column : 0;
    }
};

struct Call {
    Input a, b;
    int k, batches;
    Divisor modes[GEMMUX_BATCH_MODES - 1];
    alignas(16) char alpha[16], beta[16]; /* of the elements' type */
    const void *device_alpha, *device_beta;
    Output d, c;
    bool wide;     /* both C and D */
    bool linear;   /* there is no scale or conjugated output, and any bias is real and for each row */
    bool in_place; /* C is D, and there is neither bias nor activation */
    gemmux_activation activation;
    gemmux_fill fill; /* which only the tiled kernels know */
    Vector bias, scale_a, scale_b;

    DEVICE Member member(int batch) const
    {
        const int first = modes[0].take(batch), second = modes[1].take(batch);
        return { first, second, batch };
    }
};

/* Whether an operand's lines, of this length, are made of aligned runs of 16 bytes. */
inline bool is_wide(const gemmux_operand &operand, int64_t length)
{
    return gemmux_operand_align(&operand) == 16 && length * gemmux_type_size(operand.type) % 16 == 0;
}

/* Why the tuned kernels cannot take a problem, or NULL. */
const char *call_refusal(const gemmux_query &query);

/* All but the addresses and scalars, which bind_call adds. */
Call describe_call(const gemmux_problem &problem);
Call bind_call(Call call, const gemmux_problem &problem, const gemmux_args &args);
