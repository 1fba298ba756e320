#pragma once

#include <gemmux/plugin.h>

namespace skinny
{
extern const gemmux_kernel few_columns, few_rows, gemv_columns, gemv_rows, direct;
}
