/* The shared headers take other paths on the GPU, so their cases run there too. */
#include "tests/plugins/common/activation_cases.h"
#include "tests/plugins/common/narrow_formats.h"
#include "tests/plugins/common/planar_cases.h"

#include <cuda_runtime.h>

template <class T>
static T *managed(size_t count)
{
    void *memory = nullptr;
    const cudaError_t error = cudaMallocManaged(&memory, count * sizeof(T));
    ck_assert_msg(error == cudaSuccess, "%s", cudaGetErrorString(error));
    return static_cast<T *>(memory);
}

static void wait_for_gpu()
{
    const cudaError_t launch = cudaGetLastError(), error = launch != cudaSuccess ? launch : cudaDeviceSynchronize();
    ck_assert_msg(error == cudaSuccess, "%s", cudaGetErrorString(error));
}

static __global__ void run_planar_case(planar_case row, planar_result *result)
{
    *result = planar_case_run(row);
}

static __global__ void run_cancellation(gemmux_type arithmetic, float *result)
{
    *result = planar_cancellation(arithmetic);
}

START_TEST(planar_epilogue_is_exact_on_the_gpu)
{
    planar_result *result = managed<planar_result>(1);
    for (int i = 0; i < TEST_COUNT(planar_cases); i++) {
        run_planar_case<<<1, 1>>>(planar_cases[i], result);
        wait_for_gpu();
        planar_case_check(i, result);
    }
    run_cancellation<<<1, 1>>>(GEMMUX_F32, result->real);
    run_cancellation<<<1, 1>>>(GEMMUX_F16, result->imag);
    wait_for_gpu();
    ck_assert_float_eq(result->real[0], 1);
    ck_assert_float_eq(result->imag[0], 0);
}
END_TEST

static __global__ void activate(activation_case row, double *results)
{
    results[0] = gemmux_activate(row.activation, float(row.x));
    results[1] = gemmux_activate_f64(row.activation, row.x);
}

START_TEST(activations_are_right_on_the_gpu)
{
    double *results = managed<double>(2);
    for (const activation_case &row : activation_cases) {
        activate<<<1, 1>>>(row, results);
        wait_for_gpu();
        ck_assert_msg(
            activation_is_right(&row, results[0], FLT_EPSILON) && activation_is_right(&row, results[1], DBL_EPSILON),
            "activation %d of %g: %.9g and %.17g, not %.17g", row.activation, row.x, results[0], results[1], row.y);
    }
}
END_TEST

GEMMUX_INLINE float round_through(gemmux_type type, double value)
{
    uint64_t stored[1];
    gemmux_store_f64(type, stored, 0, value);
    return gemmux_load_f32(type, stored, 0);
}

static __global__ void round_all(gemmux_type type, const double *values, float *rounded)
{
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    rounded[i] = round_through(type, values[i]);
}

START_TEST(conversions_agree_with_the_host_for_every_code_and_boundary)
{
    constexpr uint32_t PROBES = 4, MOST = PROBES << 16;
    double *values = managed<double>(MOST);
    float *rounded = managed<float>(MOST);

    for (const narrow_format &format : narrow_formats) {
        const uint32_t codes = 2 * format.sign;
        for (uint32_t code = 0; code < codes; code++) {
            const double middle = (code & format.sign ? -1 : 1) * narrow_midpoint(&format, code & ~format.sign);
            const double probes[PROBES] = { narrow_value(&format, code), nextafter(middle, 0), middle,
                                            nextafter(middle, 2 * middle) };
            memcpy(&values[code * PROBES], probes, sizeof probes);
        }
        round_all<<<codes, PROBES>>>(format.type, values, rounded);
        wait_for_gpu();
        for (uint32_t i = 0; i < codes * PROBES; i++) {
            const float want = round_through(format.type, values[i]);
            if (isnan(want) ? !isnan(rounded[i]) : gemmux_f32_bits(rounded[i]) != gemmux_f32_bits(want))
                ck_abort_msg("%s: %a gives %a, not %a", format.name, values[i], rounded[i], want);
        }
    }
}
END_TEST

extern "C" Suite *device_code_suite(void)
{
    Suite *suite = suite_create("device_code");
    TCase *tcase = test_case(suite, "device_code");
    test_add_gpu(tcase, planar_epilogue_is_exact_on_the_gpu);
    test_add_gpu(tcase, activations_are_right_on_the_gpu);
    test_add_gpu(tcase, conversions_agree_with_the_host_for_every_code_and_boundary);
    return suite;
}
