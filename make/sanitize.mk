# The host code under ASan with UBSan, and under TSan, each in a build of its own; and the kernels under NVIDIA's checkers.
.PHONY: sanitize sanitize-address sanitize-thread sanitize-gpu

# ASan gets all suites but those that run other people's programs, depend on timings, or spend long on the others' paths.
address_FLAGS := -fsanitize=address,undefined -fno-sanitize-recover=all
address_SUITES = $(filter-out build package manual scripts new_plugin examples first_abi \
    bench_command overhead output tune exec_tune extents invariance numerics repeats,$(ALL_SUITES))

# TSan gets every case of this name.
thread_FLAGS := -fsanitize=thread
thread_CASE := threads
thread_SUITES = $(call suites_in,$(shell grep -l '(suite, "$(thread_CASE)")' $(TEST_SOURCES)))

sanitize: sanitize-address sanitize-thread

sanitize-address sanitize-thread: sanitize-%:
	$(QUIET)$(MAKE) --no-print-directory test-programs BUILD=$(BUILD)/$* CUDA=no WERROR=no BUILT_SUITES='$($*_SUITES)' \
	    CFLAGS='-O1 -g1 -fno-omit-frame-pointer $($*_FLAGS)'
	$(QUIET)$(addprefix CK_RUN_CASE=,$($*_CASE)) make/sanitize $(BUILD)/$* $(filter $(or $(SUITES),%),$($*_SUITES))

sanitize-gpu: test-programs
	$(QUIET)make/sanitize-gpu $(BUILD) $(TOOLS)
