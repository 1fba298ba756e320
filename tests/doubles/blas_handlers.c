/* A program's own handlers for the errors of the BLAS. */
#include <stdio.h>

#pragma GCC visibility push(default)

void xerbla_(const char *routine, const int *position, size_t length)
{
    printf("xerbla_ '%.*s' %d\n", (int)length, routine, *position);
}

int RowMajorStrg = 1;

void cblas_xerbla(int position, const char *routine, const char *format, ...)
{
    (void)format;
    printf("cblas_xerbla %s %d %d\n", routine, position, RowMajorStrg);
}
