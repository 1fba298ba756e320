/* The names of the data types. */
#include "core/text/text.h"

enum { SPELLINGS = 5 };

/* The first name of each is gemmux's own. NumPy and PyTorch name complex types by the size of both parts. */
static const char *const names[][SPELLINGS] = {
    [GEMMUX_F16] = { "f16", "fp16", "float16", "half" },
    [GEMMUX_BF16] = { "bf16", "bfloat16" },
    [GEMMUX_F32] = { "f32", "fp32", "float32", "float", "single" },
    [GEMMUX_F64] = { "f64", "fp64", "float64", "double" },
    [GEMMUX_E4M3] = { "e4m3", "fp8_e4m3", "float8_e4m3fn" },
    [GEMMUX_E5M2] = { "e5m2", "fp8_e5m2", "float8_e5m2" },
    [GEMMUX_I8] = { "i8", "int8", "s8" },
    [GEMMUX_I32] = { "i32", "int32", "s32" },
    [GEMMUX_C16] = { "c16", "complex32" },
    [GEMMUX_CBF16] = { "cbf16" },
    [GEMMUX_C32] = { "c32", "complex64" },
    [GEMMUX_C64] = { "c64", "complex128" },
    [GEMMUX_PLANAR_F16] = { "planar_f16" },
    [GEMMUX_PLANAR_BF16] = { "planar_bf16" },
    [GEMMUX_PLANAR_F32] = { "planar_f32" },
    [GEMMUX_PLANAR_F64] = { "planar_f64" },
};
enum { TYPE_END = sizeof names / sizeof *names };

const char *gemmux_type_name(gemmux_type type)
{
    return type >= 0 && type < TYPE_END ? names[type][0] : NULL;
}

gemmux_type gemmux_type_parse(const char *name)
{
    static const char *const modules[] = { "torch.", "numpy.", "np." };
    for (size_t i = 0; name && i < sizeof modules / sizeof *modules; i++)
        name += gemmux_starts_with(name, modules[i]) ? strlen(modules[i]) : 0;
    for (gemmux_type type = 0; name && type < TYPE_END; type++)
        for (int i = 0; i < SPELLINGS && names[type][i]; i++)
            if (gemmux_same_name(name, names[type][i]))
                return type;
    return GEMMUX_NO_TYPE;
}
