/* All the memory of a case as one block, which travels to the device and back in one copy. Every byte that is no
 * element of an input is 0xFF: a NaN in every floating type, so padding that is read shows, as does one written. */
#ifndef GEMMUX_BENCH_IMAGE_H
#define GEMMUX_BENCH_IMAGE_H

#include "bench/conformance/case.h"

#include <string.h>

enum { BENCH_POISON = 0xFF };

typedef enum bench_item {
    BENCH_ITEM_A,
    BENCH_ITEM_B,
    BENCH_ITEM_C,
    BENCH_ITEM_D,
    BENCH_ITEM_BIAS,
    BENCH_ITEM_SCALE_A,
    BENCH_ITEM_SCALE_B,
    BENCH_ITEM_ALPHA,
    BENCH_ITEM_BETA,
    BENCH_ITEMS
} bench_item;

/* Where an item lies, in bytes from the start of the image. Vectors and scalars are matrices with strides of 0. */
typedef struct bench_place {
    gemmux_operand operand; /* of GEMMUX_NO_TYPE if the case lacks the item */
    int64_t rows, columns;
    int64_t begin, end;   /* of all that belongs to it */
    int64_t origin[2];    /* of each part of the element at offset 0 */
    int64_t pointers[2];  /* the array of each plane, if it is given by pointers, */
    int64_t slots, pitch; /* which point to matrices this far apart */
} bench_place;

typedef struct bench_image {
    const bench_case *test;
    bench_place places[BENCH_ITEMS];
    size_t first; /* the bytes before it are the end of the workspace, so that a guard follows that exactly */
    size_t size;
} bench_image;

/* The last item is A or B, with no guard after it, so that a memory checker sees a read past its end. */
void bench_image_lay_out(bench_image *image, const bench_case *test);

/* Writes the pointer arrays into `bytes`, and gives the addresses and scalars, for an image that will lie at `base`. */
gemmux_args bench_image_bind(const bench_image *image, char *bytes, char *base);

/* Says in words what a byte of the image belongs to. */
void bench_image_name_byte(const bench_image *image, size_t byte, char *text, size_t size);

/* One matrix of an item. */
typedef struct bench_matrix {
    const gemmux_operand *operand;
    gemmux_type part;
    int parts, part_size;
    int64_t origin[2], offset, element_size;
    bool is_flat;   /* neither nested nor swizzled */
    double sign[2]; /* by which a part in memory is multiplied to give the operand's */
} bench_matrix;

bench_matrix bench_image_matrix(const bench_image *image, bench_item item, int64_t batch);

/* The bytes from each of the matrix's origins to an element. */
static inline int64_t bench_matrix_locate(const bench_matrix *matrix, int64_t row, int64_t column)
{
    const gemmux_operand *operand = matrix->operand;

    if (matrix->is_flat)
        return (matrix->offset + row * operand->row_stride + column * operand->col_stride) * matrix->element_size;
    const int64_t offset = matrix->offset + gemmux_axis_offset(operand->row_stride, &operand->row_nest, row) +
                           gemmux_axis_offset(operand->col_stride, &operand->col_nest, column);
    return gemmux_swizzle_apply(operand->swizzle, offset) * matrix->element_size;
}

/* With sizes that the compiler can see, since this runs for every element. */
static inline void bench_copy_part(void *to, const void *from, int size)
{
    if (size == 2)
        memcpy(to, from, 2);
    else if (size == 4)
        memcpy(to, from, 4);
    else if (size == 1)
        memcpy(to, from, 1);
    else
        memcpy(to, from, 8);
}

#endif
