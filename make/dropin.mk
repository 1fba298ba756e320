# The drop-ins: dispatcher/dropin/NAME/ and preload/ make libgemmux_NAME.so, which opens libgemmux at its first call.
DROPINS := blas cublas
DROPIN_FILES := $(DROPINS:%=lib/libgemmux_%.so)
DROPIN_SOURCES := $(call sources_in,dispatcher/dropin,$(DROPINS) preload)
DROPIN_FLAGS := -DGEMMUX_SONAME='"$(SONAME)"'

.PHONY: dropins
all: dropins
dropins: library $(DROPIN_FILES:%=$(BUILD)/%)

$(call objects,$(DROPIN_SOURCES)): OWN_FLAGS := $(DROPIN_FLAGS)
$(foreach name,$(DROPINS),$(eval $(LIB)/libgemmux_$(name).so: \
    $(call objects,$(call sources_in,dispatcher/dropin,$(name) preload))))

$(DROPIN_FILES:%=$(BUILD)/%):
	$(call step,LINK,$@) $(LINK) -shared $^ -ldl -Wl,-z,defs,-z,nodelete,--exclude-libs,ALL,-soname,$(@F) -o $@
