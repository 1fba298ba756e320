/* The element types of the tuned kernels: float, double and Complex of either. Some kernels also take half
 * and nv_bfloat16, which they sum in float. */
#pragma once

#include "plugins/common/ptx/compiler.cuh"

#include <gemmux/problem.h>

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <type_traits>

template <class Real>
struct alignas(2 * sizeof(Real)) Complex {
    Real real, imag;
};

template <class T>
constexpr bool IS_COMPLEX = std::is_same_v<T, Complex<float>> || std::is_same_v<T, Complex<double>>;

template <class T>
using SumOf = std::conditional_t<sizeof(T) == 2, float, T>;

template <class Sum>
struct Scalars {
    Sum alpha, beta;
};

template <class T>
using RealOf = std::conditional_t<sizeof(T) == (IS_COMPLEX<T> ? 8 : 4), float, double>;

template <class T>
constexpr gemmux_type TYPE_OF = IS_COMPLEX<T>    ? (sizeof(T) == 8 ? GEMMUX_C32 : GEMMUX_C64)
                                : sizeof(T) == 2 ? (std::is_same_v<T, half> ? GEMMUX_F16 : GEMMUX_BF16)
                                                 : (sizeof(T) == 4 ? GEMMUX_F32 : GEMMUX_F64);

/* The elements of one 16-byte access. */
template <class T>
constexpr int WIDE = 16 / sizeof(T);

/* Consecutive elements that move in one access. */
template <class T, int COUNT = WIDE<T>>
struct alignas(COUNT * sizeof(T)) Run {
    T at[COUNT];
};

template <int COUNT, class T>
DEVICE Run<T, COUNT> load_run(const T *first)
{
    return *reinterpret_cast<const Run<T, COUNT> *>(first);
}

template <int COUNT, class T>
DEVICE void store_run(T *first, const Run<T, COUNT> &run)
{
    *reinterpret_cast<Run<T, COUNT> *>(first) = run;
}

/* For scalars and vectors, which may be aligned to no more than their parts. */
template <class T>
DEVICE T load_number(const void *array, int64_t index = 0)
{
    const RealOf<T> *parts = static_cast<const RealOf<T> *>(array);
    if constexpr (IS_COMPLEX<T>)
        return { parts[2 * index], parts[2 * index + 1] };
    else
        return parts[index];
}

template <class T>
DEVICE bool equals(T x, RealOf<T> value)
{
    if constexpr (IS_COMPLEX<T>)
        return x.real == value && x.imag == 0;
    else
        return x == value;
}

template <class T>
DEVICE T conjugate_if(bool wanted, T x)
{
    if constexpr (IS_COMPLEX<T>)
        x.imag = wanted ? -x.imag : x.imag;
    return x;
}

template <class To, class From>
DEVICE To converted(From x)
{
    if constexpr (IS_COMPLEX<To>)
        return { RealOf<To>(x.real), RealOf<To>(x.imag) };
    else
        return To(x);
}

template <class Real>
DEVICE void operator+=(Complex<Real> &sum, Complex<Real> x)
{
    sum.real += x.real;
    sum.imag += x.imag;
}

template <class Real>
DEVICE void operator*=(Complex<Real> &x, Real factor)
{
    x.real *= factor;
    x.imag *= factor;
}

template <class T>
DEVICE void add_product(T &sum, T x, T y)
{
    if constexpr (IS_COMPLEX<T>) {
        sum.real = fma(-x.imag, y.imag, fma(x.real, y.real, sum.real));
        sum.imag = fma(x.real, y.imag, fma(x.imag, y.real, sum.imag));
    } else {
        sum = fma(x, y, sum);
    }
}

template <class T, int COUNT>
DEVICE void operator+=(Run<T, COUNT> &sums, const Run<T, COUNT> &terms)
{
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        sums.at[i] += terms.at[i];
}

template <class T, int COUNT>
DEVICE Run<T, COUNT> conjugate_if(bool wanted, Run<T, COUNT> run)
{
#pragma unroll
    for (T &x : run.at)
        x = conjugate_if(wanted, x);
    return run;
}

template <class T>
DEVICE T shuffle_xor(T x, int distance)
{
    if constexpr (IS_COMPLEX<T>)
        return { shuffle_xor(x.real, distance), shuffle_xor(x.imag, distance) };
    else
        return __shfl_xor_sync(~0U, x, distance);
}

/* For alpha and beta. A real one leaves the parts apart, so that an infinity in one spares the other. */
template <class T>
DEVICE T plus_multiple(T sum, T factor, T term)
{
    if constexpr (IS_COMPLEX<T>) {
        sum = { fma(factor.real, term.real, sum.real), fma(factor.real, term.imag, sum.imag) };
        if (factor.imag != 0)
            sum = { fma(-factor.imag, term.imag, sum.real), fma(factor.imag, term.real, sum.imag) };
        return sum;
    } else {
        return fma(factor, term, sum);
    }
}

template <class T, int COUNT>
DEVICE void add_multiple(Run<T, COUNT> &sums, T factor, const Run<T, COUNT> &terms)
{
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        sums.at[i] = plus_multiple(sums.at[i], factor, terms.at[i]);
}

template <class T>
__host__ DEVICE T number_of(gemmux_scalar scalar)
{
    if constexpr (IS_COMPLEX<T>)
        return { RealOf<T>(scalar.real), RealOf<T>(scalar.imag) };
    else
        return T(scalar.real);
}
