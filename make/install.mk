# Completes $(BUILD) to a tree that works wherever it is put, and installs or packs that tree.
.PHONY: install host-dist

HEADERS := $(wildcard include/gemmux/*.h)
CONFIGS := $(wildcard configs/*.json)
MANUAL := README.md CHANGELOG.md $(wildcard docs/*.md docs/images/* examples/* bench/workloads/*)
# What a user's plugin may be built from.
BUILDING_BLOCKS := $(sort $(shell find plugins/common plugins/cpu -name '*.[ch]' -o -name '*.cu' -o -name '*.cuh'))
MAN_PAGE := share/man/man1/gemmux.1
COMPLETION := share/bash-completion/completions/gemmux
LICENSES := share/doc/gemmux/licenses

DATA_FILES := $(HEADERS) $(CONFIGS:%=share/gemmux/%) $(MANUAL:%=share/doc/gemmux/%) $(MAN_PAGE) $(COMPLETION) \
    $(BUILDING_BLOCKS:%=share/gemmux/%) \
    lib/pkgconfig/gemmux.pc lib/cmake/gemmux/gemmuxConfig.cmake lib/cmake/gemmux/gemmuxConfigVersion.cmake
CODE_FILES := bin/gemmux lib/$(SONAME) $(DROPIN_FILES) $(PLUGINS:%=lib/gemmux/plugins/%.so)
FETCHED_FILES := $(if $(CJSON_FETCHED),lib/gemmux/libcjson.so.1 $(LICENSES)/cjson.txt)

all: $(DATA_FILES:%=$(BUILD)/%) $(BUILD)/$(LICENSES)/cjson.txt
demo: $(HEADERS:%=$(BUILD)/%)

copy_data = $(QUIET)install -D -m 644 $< $@
fill_template = $(QUIET)mkdir -p $(@D) && sed 's/@VERSION@/$(VERSION)/; s/@SONAME@/$(SONAME)/' $< >$@

$(BUILD)/include/%: include/%
	$(copy_data)

$(BUILD)/share/gemmux/%: %
	$(copy_data)

$(BUILD)/share/doc/gemmux/%: %
	$(copy_data)

$(BUILD)/$(COMPLETION): cli/completion.bash
	$(copy_data)

$(BUILD)/$(MAN_PAGE): cli/gemmux.1.in make/man-page $(BUILD)/bin/gemmux docs/environment.md
	$(call step,GEN,$@) make/man-page $< $(BUILD)/bin/gemmux docs/environment.md >$@

$(LIB)/pkgconfig/%: make/%.in include/gemmux/base.h
	$(fill_template)

$(LIB)/cmake/gemmux/%: make/%.in include/gemmux/base.h
	$(fill_template)

# The head of cJSON's header is its licence, and the one copy that every distribution keeps in the same place.
$(BUILD)/$(LICENSES)/cjson.txt: $(CJSON_FETCHED)
	$(QUIET)mkdir -p $(@D) && sed -n '/\*\//q; 2,$$p' $(CJSON_INCLUDE)/cjson/cJSON.h >$@ && grep -q Permission $@

# Each file is renamed into its place: overwriting one that is mapped would crash the programs that use it.
install_files = for file in $(3); do \
        to="$(1)/$$file" && install -D -m $(2) $(BUILD)/$$file "$$to.new" && mv -f "$$to.new" "$$to" || exit; \
    done

define install_tree
	$(QUIET)$(call install_files,$(1),644,$(DATA_FILES) $(FETCHED_FILES))
	$(QUIET)$(call install_files,$(1),755,$(CODE_FILES))
	$(QUIET)ln -sf $(SONAME) "$(1)/lib/libgemmux.so"
endef

# Not patsubst, which would join a run of spaces.
DESTINATION = $(DESTDIR)$(subst :~/,$(HOME)/,$(if $(filter ~/%,$(firstword $(PREFIX))),:)$(PREFIX))

install: all
	$(call install_tree,$(DESTINATION))
	$(QUIET)case "$$(id -u):$(DESTINATION)" in 0:/usr | 0:/usr/local) ldconfig ;; esac
	@echo "Installed gemmux $(VERSION) in $(DESTINATION)"

# A tree for other machines also brings the cJSON that the library was linked with. CUDA's runtime is inside the plugins.
define bundle_tree
	$(call install_tree,$(1))
	$(QUIET)ldd $(LIB)/$(SONAME) | sed -n 's/.*libcjson[^ ]* => \(.*\) (0x.*/\1/p' | \
	    xargs -r -d '\n' install -m 644 -t $(1)/lib/gemmux
	$(QUIET)$(call install_files,$(1),644,$(LICENSES)/cjson.txt)
	$(QUIET)$(call if_cuda,install -m 644 "$(or $(CUDA_LICENSE),$(error \
	    the CUDA toolkit's licence must go with its runtime; name the file with CUDA_LICENSE))" $(1)/$(LICENSES)/cuda.txt)
endef

DIST := gemmux-$(VERSION)-linux-$(shell uname -m)
DIST_DIR := $(BUILD)
STAGE := $(OBJ)/$(DIST)

host-dist: all
	$(QUIET)rm -rf $(STAGE)
	$(call bundle_tree,$(STAGE))
	$(QUIET)tar -C $(OBJ) --owner=0 --group=0 --numeric-owner --sort=name -czf $(STAGE).tar.gz $(DIST)
	$(QUIET)mv $(STAGE).tar.gz $(DIST_DIR) && rm -rf $(STAGE)
	@echo "Packed $(DIST_DIR)/$(DIST).tar.gz"
