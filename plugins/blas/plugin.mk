HOST_PLUGINS += blas
blas_SOURCES := plugins/blas/plugin.c
