#pragma once

#include <gemmux/plugin.h>

namespace skinny
{

extern const gemmux_kernel few_columns, few_rows, gemv_columns, gemv_rows, direct, direct_mma;

/* For the kernels that come in pairs: whether the long side is m. */
inline bool x_is_m(const gemmux_kernel *self)
{
    return *static_cast<const bool *>(self->data);
}

} // namespace skinny
