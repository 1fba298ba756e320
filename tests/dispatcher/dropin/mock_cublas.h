/* A stand-in for cuBLAS and cuBLASLt. It keeps handles and descriptors, and notes each GEMM call without doing it. */
#ifndef GEMMUX_TESTS_DISPATCHER_DROPIN_MOCK_CUBLAS_H
#define GEMMUX_TESTS_DISPATCHER_DROPIN_MOCK_CUBLAS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* On the 64-bit Linux ABIs each integer or pointer argument has a word to itself, so one prototype serves every GEMM
 * routine. Of an int only the low half counts. */
enum { MOST_WORDS = 23 };
// clang-format off
#define EACH_WORD(X) \
    X(0), X(1), X(2), X(3), X(4), X(5), X(6), X(7), X(8), X(9), X(10), X(11), X(12), X(13), X(14), X(15), X(16), \
    X(17), X(18), X(19), X(20), X(21), X(22)
// clang-format on
#define WORD_PARAMETER(i) int64_t word##i
typedef int any_routine(EACH_WORD(WORD_PARAMETER));

typedef struct mock_cublas {
    /* For a test to set. */
    int status;
    size_t version;
    void (*meanwhile)(const int64_t *words); /* runs inside each GEMM call */

    /* For a test to read. */
    int calls;
    const char *routine;
    int64_t words[MOST_WORDS];
} mock_cublas;

#endif
