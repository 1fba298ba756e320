# `make fuzz` runs each parser under libFuzzer, with ASan and UBSan. docs/faults.md has the rest.
FUZZERS ?= rules layout workload npy
FUZZ_SECONDS ?= 600
FUZZ_CC ?= clang

FUZZ := $(BUILD)/fuzz
FUZZ_CFLAGS := -g -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all

fuzz_rules_SOURCES := $(addprefix dispatcher/rules/,json.c json_scan.c keys.c rules.c when.c)
fuzz_layout_SOURCES := $(call sources_in,core,layout) $(addprefix cli/layout/,expression.c functions.c value.c)
fuzz_workload_SOURCES := bench/workload/csv.c bench/workload/row.c bench/workload/workload.c
fuzz_npy_SOURCES := cli/numpy/array.c cli/numpy/npy.c bench/reference/number.c
FUZZ_SHARED_SOURCES := tests/fuzz/fuzz.c core/base/error.c core/text/text.c core/text/text_file.c \
    $(addprefix core/problem/,names.c row.c tensors.c) bench/support/error.c

$(OBJ)/fuzz/%.c.o: %.c $(CJSON_FETCHED)
	$(call step,FUZZ,$<) $(FUZZ_CC) $(C_LANGUAGE) $(FUZZ_CFLAGS) $(CJSON_CFLAGS) -MMD -MP -c $< -o $@

define fuzzer_rule
$(FUZZ)/$(1): $(call objects,$(addprefix fuzz/,tests/fuzz/$(1).c $(fuzz_$(1)_SOURCES) $(FUZZ_SHARED_SOURCES)))
	$$(call step,LINK,$$@) $$(FUZZ_CC) $$(FUZZ_CFLAGS) $$^ $$(CJSON_LIBS) \
	    -Wl,--defsym=LLVMFuzzerTestOneInput=fuzz_$(1),-rpath,'$$$$ORIGIN/../lib/gemmux' -o $$@
endef
$(foreach fuzzer,$(FUZZERS),$(eval $(call fuzzer_rule,$(fuzzer))))

.PHONY: fuzz $(FUZZERS:%=fuzz-%)
fuzz: $(FUZZERS:%=fuzz-%)

# New inputs go to the first folder, so the seeds stay as they are.
$(FUZZERS:%=fuzz-%): fuzz-%: $(FUZZ)/%
	$(QUIET)mkdir -p $<.corpus
	$(QUIET)$< $<.corpus tests/fuzz/seeds/$* -dict=tests/fuzz/$*.dict -artifact_prefix=$<- -timeout=10 \
	    -max_total_time=$(FUZZ_SECONDS) $(FUZZ_FLAGS) 2>$<.log || { tail -n 60 $<.log >&2; exit 1; }
	$(QUIET)printf '%-10s%s\n' $* "$$(grep -w DONE $<.log)"
