#include "plugins/common/numeric/element.h"
#include "tests/plugins/common/narrow_formats.h"
#include "tests/support/support.h"

#include <float.h>

typedef union cell {
    uint8_t byte;
    uint16_t half;
    int32_t word;
    double widest; /* the compiler cannot tell which type a store has */

} cell;

START_TEST(every_code_widens_to_its_value)
{
    const narrow_format *format = &narrow_formats[_i];
    for (uint32_t code = 0; code < 2 * format->sign; code++) {
        const cell stored = format->sign == 0x80 ? (cell){ .byte = code } : (cell){ .half = code };
        const double got = gemmux_load_f32(format->type, &stored, 0), want = narrow_value(format, code);
        if (isnan(want) ? !isnan(got) : got != want || !signbit(got) != !signbit(want))
            ck_abort_msg("%s: %#x gives %a, not %a", format->name, code, got, want);
    }
}
END_TEST

/* Tries both signs, from f64, and from f32 too if that holds the value. */
static void expect_code(const narrow_format *format, double value, uint32_t code)
{
    for (int variant = 0; variant < ((float)value == value ? 4 : 2); variant++) {
        const bool negative = variant % 2;
        cell stored = { .widest = 0 };
        if (variant < 2)
            gemmux_store_f64(format->type, &stored, 0, negative ? -value : value);
        else
            gemmux_store_f32(format->type, &stored, 0, (float)(negative ? -value : value));
        const uint32_t got = format->sign == 0x80 ? stored.byte : stored.half;
        if (got != (code | (negative ? format->sign : 0)))
            ck_abort_msg("%s, variant %d: %a gives %#x, not %#x", format->name, variant, value, got, code);
    }
}

START_TEST(narrowing_rounds_once_to_nearest_even_at_every_boundary)
{
    const narrow_format *format = &narrow_formats[_i];
    const uint32_t overflow = format->sign == 0x80 ? format->largest : format->infinity;

    for (uint32_t code = 0; code <= format->largest; code++) {
        const uint32_t next = code < format->largest ? code + 1 : overflow;
        const double middle = narrow_midpoint(format, code);
        expect_code(format, narrow_value(format, code), code);
        expect_code(format, nextafterf((float)middle, 0), code);
        expect_code(format, nextafter(middle, 0), code);
        expect_code(format, middle, code % 2 ? next : code);
        expect_code(format, nextafter(middle, INFINITY), next);
        expect_code(format, nextafterf((float)middle, INFINITY), next);
    }
    expect_code(format, FLT_TRUE_MIN, 0);
    expect_code(format, DBL_TRUE_MIN, 0);
    expect_code(format, FLT_MAX, overflow);
    expect_code(format, DBL_MAX, overflow);
    expect_code(format, INFINITY, overflow);
}
END_TEST

START_TEST(narrowing_keeps_nan_whatever_its_payload)
{
    static const uint32_t nans[] = { 0x7F800001, 0x7FC00000, 0x7FFFFFFF, 0xFF800001, 0xFFFFFFFF };
    for (int i = 0; i < TEST_COUNT(nans); i++) {
        cell stored;
        gemmux_store_f32(narrow_formats[_i].type, &stored, 0, gemmux_f32_of_bits(nans[i]));
        ck_assert_msg(isnan(gemmux_load_f32(narrow_formats[_i].type, &stored, 0)), "%s: %#x", narrow_formats[_i].name,
                      nans[i]);
    }
}
END_TEST

static const struct {
    gemmux_type type;
    double value, stored;
} integers[] = {
    { GEMMUX_I8, 2.5, 2 },
    { GEMMUX_I8, -3.5, -4 },
    { GEMMUX_I8, 2.5 + 0x1p-40, 3 },
    { GEMMUX_I8, 127.5, 127 },
    { GEMMUX_I8, -INFINITY, -128 },
    { GEMMUX_I8, NAN, 0 },
    { GEMMUX_I32, 16790289, 16790289 },
    { GEMMUX_I32, 16790288.5, 16790288 },
    { GEMMUX_I32, 0x1p31, INT32_MAX },
    { GEMMUX_I32, -1e300, INT32_MIN },
    { GEMMUX_I32, NAN, 0 },
};

START_TEST(integers_round_to_even_and_saturate)
{
    cell stored;
    gemmux_store_f64(integers[_i].type, &stored, 0, integers[_i].value);
    ck_assert_double_eq(gemmux_load_f64(integers[_i].type, &stored, 0), integers[_i].stored);
}
END_TEST

Suite *convert_suite(void)
{
    Suite *suite = suite_create("convert");
    TCase *tcase = test_case(suite, "convert");
    test_add_table(tcase, every_code_widens_to_its_value, narrow_formats);
    test_add_table(tcase, narrowing_rounds_once_to_nearest_even_at_every_boundary, narrow_formats);
    test_add_table(tcase, narrowing_keeps_nan_whatever_its_payload, narrow_formats);
    test_add_table(tcase, integers_round_to_even_and_saturate, integers);
    return suite;
}
