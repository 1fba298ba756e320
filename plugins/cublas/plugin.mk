# Only cuBLAS's headers are needed here: the plugin opens the library when it is first used.
ifneq ($(wildcard $(CUDA_INCLUDE)/cublasLt.h),)
HOST_PLUGINS += cublas
endif
cublas_SOURCES := $(wildcard plugins/cublas/*.c)
cublas_CFLAGS := -isystem $(CUDA_INCLUDE)
