HOST_PLUGINS += cpu
cpu_SOURCES := $(wildcard plugins/cpu/*.c)
# Every fused multiply-add is spelled out, so that all paths through a kernel round alike.
cpu_CFLAGS := -ffp-contract=off
