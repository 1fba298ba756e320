# Completes $(BUILD) to a tree that works wherever it is put, and installs that tree.
.PHONY: install

HEADERS := $(wildcard include/gemmux/*.h)
CONFIGS := $(wildcard configs/*.json)
DATA_FILES := $(HEADERS) $(CONFIGS:%=share/gemmux/%) lib/pkgconfig/gemmux.pc \
    lib/cmake/gemmux/gemmuxConfig.cmake lib/cmake/gemmux/gemmuxConfigVersion.cmake
CODE_FILES := bin/gemmux lib/$(SONAME) $(PLUGINS:%=lib/gemmux/plugins/%.so)
FETCHED_FILES := $(if $(CJSON_FETCHED),lib/gemmux/libcjson.so.1 share/gemmux/cjson-copyright)

all: $(DATA_FILES:%=$(BUILD)/%)
demo: $(HEADERS:%=$(BUILD)/%)

$(BUILD)/include/%: include/%
	$(QUIET)install -D -m 644 $< $@

$(BUILD)/share/gemmux/%: %
	$(QUIET)install -D -m 644 $< $@

fill_template = $(QUIET)mkdir -p $(@D) && sed 's/@VERSION@/$(VERSION)/; s/@SONAME@/$(SONAME)/' $< >$@

$(LIB)/pkgconfig/%: make/%.in include/gemmux/base.h
	$(fill_template)

$(LIB)/cmake/gemmux/%: make/%.in include/gemmux/base.h
	$(fill_template)

# Each file is renamed into its place: overwriting one that is mapped would crash the programs that use it.
install_files = for file in $(2); do \
        to="$(DESTINATION)/$$file" && install -D -m $(1) $(BUILD)/$$file "$$to.new" && mv -f "$$to.new" "$$to" || exit; \
    done
DESTINATION = $(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX))

install: all
	$(QUIET)$(call install_files,644,$(DATA_FILES) $(FETCHED_FILES))
	$(QUIET)$(call install_files,755,$(CODE_FILES))
	$(QUIET)ln -sf $(SONAME) "$(DESTINATION)/lib/libgemmux.so"
	$(QUIET)case "$$(id -u):$(DESTINATION)" in 0:/usr | 0:/usr/local) ldconfig ;; esac
	@echo "Installed gemmux $(VERSION) in $(DESTINATION)"
