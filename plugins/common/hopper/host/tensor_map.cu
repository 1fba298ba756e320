#include "plugins/common/hopper/host/tensor_map.cuh"

#include "plugins/common/launch.cuh"

#include <cudaTypedefs.h>

namespace hopper
{

namespace
{

/* Functions of the driver, and so the same in every context. */
template <class Function>
Function from_driver(const char *name)
{
    void *address = nullptr;
    cudaGetDriverEntryPointByVersion(name, &address, 12000, cudaEnableDefault);
    return reinterpret_cast<Function>(address);
}

gemmux_status map_status(CUresult result)
{
    return result == CUDA_SUCCESS
               ? GEMMUX_OK
               : plugin_host->fail(GEMMUX_ERROR_DEVICE, "cannot make a tensor map: CUDA error %d", int(result));
}

} // namespace

bool tma_can_reach(const gemmux_operand &operand)
{
    int64_t strides = gemmux_operand_ld(&operand);
    for (const int64_t stride : operand.batch_stride)
        strides |= stride;
    return gemmux_operand_align(&operand) >= 16 && double(strides) * gemmux_type_size(operand.type) < 0x1p40;
}

gemmux_operand aux_operand(const gemmux_problem &problem)
{
    const gemmux_tensor &aux = problem.aux;
    gemmux_operand operand{};
    operand.type = aux.type, operand.align = aux.align;
    operand.row_stride = aux.row_stride, operand.col_stride = aux.col_stride;
    std::copy_n(aux.batch_stride, GEMMUX_BATCH_MODES, operand.batch_stride);
    return operand;
}

bool tma_can_reach_aux(const gemmux_problem &problem)
{
    return problem.aux.type == problem.d.type && problem.aux.row_stride == 1 && tma_can_reach(aux_operand(problem));
}

TensorMapRecipe::TensorMapRecipe(const gemmux_operand &operand, int64_t rows, int64_t columns, const int64_t *batch,
                                 int span, int box_rows, bool rounds_to_tf32)
{
    const int size = gemmux_type_size(operand.type);
    const bool transposed = gemmux_operand_is_transposed(&operand);
    type = rounds_to_tf32 ? CU_TENSOR_MAP_DATA_TYPE_TFLOAT32
           : size == 4    ? CU_TENSOR_MAP_DATA_TYPE_UINT32
           : size == 2    ? CU_TENSOR_MAP_DATA_TYPE_UINT16
                          : CU_TENSOR_MAP_DATA_TYPE_UINT8;
    swizzle = span == 128  ? CU_TENSOR_MAP_SWIZZLE_128B
              : span == 64 ? CU_TENSOR_MAP_SWIZZLE_64B
                           : CU_TENSOR_MAP_SWIZZLE_32B;
    dimensions = 2 + GEMMUX_BATCH_MODES;
    promotion = CU_TENSOR_MAP_L2_PROMOTION_L2_128B;
    extents[0] = transposed ? columns : rows;
    extents[1] = transposed ? rows : columns;
    strides[0] = gemmux_operand_ld(&operand) * size;
    box[0] = span / size;
    box[1] = box_rows;
    for (int mode = 0; mode < GEMMUX_BATCH_MODES; mode++) {
        const bool steps = operand.batch_stride[mode] != 0;
        extents[2 + mode] = steps ? batch[mode] : 1;
        strides[1 + mode] = steps ? operand.batch_stride[mode] * size : strides[0];
        box[2 + mode] = 1;
    }
}

gemmux_status TensorMapRecipe::encode(CUtensorMap *map) const
{
    static const auto encode_tiled = from_driver<PFN_cuTensorMapEncodeTiled_v12000>("cuTensorMapEncodeTiled");
    static const cuuint32_t every_element[5] = { 1, 1, 1, 1, 1 };
    void *const any_aligned_address = map;
    if (!encode_tiled)
        return cuda_status(cudaErrorCallRequiresNewerDriver, "find the tensor map encoder");
    return map_status(encode_tiled(map, type, dimensions, any_aligned_address, extents, strides, box, every_element,
                                   CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle, promotion,
                                   CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
}

gemmux_status set_addresses(std::initializer_list<MapAddress> maps)
{
    static const auto replace = from_driver<PFN_cuTensorMapReplaceAddress_v12000>("cuTensorMapReplaceAddress");
    CUresult result = CUDA_SUCCESS;
    for (const auto &[map, address, is_used] : maps)
        if (is_used && result == CUDA_SUCCESS)
            result = replace(&map, const_cast<void *>(address));
    return map_status(result);
}

} // namespace hopper
