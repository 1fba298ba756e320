# The host code under ASan with UBSan, and under TSan, each in a build of its own; and the kernels under NVIDIA's checkers.
.PHONY: sanitize sanitize-address sanitize-thread sanitize-gpu

# ASan gets all suites but those that run compilers or other people's programs, or only repeat the others' paths.
address_FLAGS := -fsanitize=address,undefined -fno-sanitize-recover=all
address_SUITES = $(filter-out build package manual scripts new_plugin examples overhead tune output extents numerics repeats,$(ALL_SUITES))
thread_FLAGS := -fsanitize=thread
thread_SUITES := threads load gpu_calls offload trace blas_dropin cublas_dropin

sanitize: sanitize-address sanitize-thread

sanitize-address sanitize-thread: sanitize-%:
	$(QUIET)$(MAKE) --no-print-directory test-programs BUILD=$(BUILD)/$* CUDA=no WERROR=no BUILT_SUITES='$($*_SUITES)' \
	    CFLAGS='-O1 -g1 -fno-omit-frame-pointer $($*_FLAGS)'
	$(QUIET)make/sanitize $(BUILD)/$* $(SUITES)

sanitize-gpu: test-programs
	$(QUIET)make/sanitize-gpu $(BUILD) $(TOOLS)
