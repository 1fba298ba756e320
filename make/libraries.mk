# cJSON and Check: those that pkg-config knows, or else copies that make/fetch puts under $(BUILD).
FETCH ?= missing
PKG_CONFIG ?= pkg-config
DEPS := $(BUILD)/deps

is_installed = $(if $(filter all,$(FETCH)),,$(shell $(PKG_CONFIG) --exists $(1) 2>/dev/null && echo yes))

# A library outside the system's folders, such as conda's, must be found at run time too.
with_run_paths = $(1) $(patsubst -L%,-Wl$(COMMA)-rpath$(COMMA)%,$(filter -L%,$(1)))

ifneq ($(call is_installed,libcjson),)
CJSON_INCLUDE := $(shell $(PKG_CONFIG) --variable=includedir libcjson)
CJSON_CFLAGS := $(shell $(PKG_CONFIG) --cflags libcjson) $(addprefix -isystem ,$(wildcard $(CJSON_INCLUDE)/cjson))
CJSON_LIBS := $(call with_run_paths,$(shell $(PKG_CONFIG) --libs libcjson))
else
CJSON_FETCHED := $(LIB)/gemmux/libcjson.so.1
CJSON_INCLUDE := $(DEPS)/cjson/usr/include
CJSON_CFLAGS := -isystem $(CJSON_INCLUDE)/cjson
CJSON_LIBS := $(CJSON_FETCHED)
endif

ifneq ($(call is_installed,check),)
CHECK_CFLAGS := $(shell $(PKG_CONFIG) --cflags check)
CHECK_LIBS := $(call with_run_paths,$(shell $(PKG_CONFIG) --libs check))
else
CHECK_FETCHED := $(DEPS)/check/unpacked
CHECK_CFLAGS := -isystem $(DEPS)/check/usr/include
CHECK_LIBS := $(DEPS)/check/usr/lib/*/libcheck_pic.a $(DEPS)/check/usr/lib/*/libsubunit.a -lrt
endif

# A fetched cJSON travels with the library, which looks in gemmux/ beside itself.
$(LIB)/gemmux/libcjson.so.1:
	$(QUIET)FETCH=$(FETCH) make/fetch cjson $(DEPS)
	$(QUIET)install -D $(DEPS)/cjson/usr/lib/*/libcjson.so.1 $@

# One fetch after the other, since they share their package lists.
$(DEPS)/check/unpacked: | $(CJSON_FETCHED)
	$(QUIET)FETCH=$(FETCH) make/fetch check $(DEPS) && touch $@
