HOST_PLUGINS += triangular
triangular_SOURCES := $(wildcard plugins/triangular/*.c)
# The arithmetic is shared with the GPU, and so leaves it to the compiler to fuse multiply-adds.
triangular_CFLAGS := -ffp-contract=fast
