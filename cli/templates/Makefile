# `make` builds NAME.so, `make check` tests it, and `make bench` times it.

# The gemmux that wrote this file or, once that has moved, the one on PATH. `make GEMMUX=DIR/bin/gemmux` names another.
WRITTEN_BY := WRITER
GEMMUX ?= $(shell command -v "$(WRITTEN_BY)" || command -v gemmux)
HEADERS = $(shell dirname "$$(realpath "$(or $(GEMMUX),$(error gemmux is not on PATH; name it with GEMMUX=DIR/bin/gemmux))")")/../include

CFLAGS ?= -O3 -g -Wall -Wextra
NVCC ?= $(if $(CUDA_HOME),$(CUDA_HOME)/bin/nvcc,$(or $(shell command -v nvcc),/usr/local/cuda/bin/nvcc))
# all-major runs on every GPU. -arch=native builds faster, and wgmma needs -gencode arch=compute_90a,code=sm_90a.
NVCCFLAGS ?= -O3 -lineinfo -arch=all-major --threads 0

.SUFFIXES:
.PHONY: all check bench clean
all: NAME.so

# A plugin needs only gemmux's headers. It links neither libgemmux nor libcuda, and exports nothing but its entry.
%.so: %.c Makefile
	$(CC) -std=c11 $(CFLAGS) -I"$(HEADERS)" -fPIC -fvisibility=hidden -shared $< -o $@ -Wl,-z,defs -lm

%.so: %.cu Makefile
	$(NVCC) -std=c++20 $(NVCCFLAGS) -I"$(HEADERS)" -Xcompiler -fPIC,-fvisibility=hidden,-Wall -shared $< -o $@ \
	    -Xlinker -z,defs,--exclude-libs,ALL

check: NAME.so
	"$(GEMMUX)" check --plugin ./NAME.so

bench: NAME.so
	GEMMUX_PLUGIN_PATH=. "$(GEMMUX)" bench NAME.csv --kernel 'NAME/*' --device DEVICE

clean:
	rm -f NAME.so
