# bin/benchmark_train
HARNESS_FOLDERS := stats measure profile parsers net prepare results publish harness
HARNESS_SOURCES := $(filter-out harness/main.c,$(call sources_in,$(HARNESS_FOLDERS)))
HARNESS_PACKAGES := yaml-0.1 libcjson libpcre2-8 libcurl libarchive nettle sqlite3 zlib yajl libisal
HARNESS_LIBS = $(call libraries,$(HARNESS_PACKAGES)) -lcsv -lprotobuf-nanopb -lunistring -ldl -lm
HARNESS_DATA += $(wildcard parsers/*/*.yaml profile/peaks/*.yaml prepare/datasets/*.yaml configs/dialects/*.yaml)
HARNESS_DATA += $(sort $(wildcard probe/*.py probe/*/*.py))
HARNESS_PARTS := $(BUILD)/generated/harness_data.o $(BUILD)/libharness.a $(BUILD)/libbase.a
PROGRAMS += $(BIN)/benchmark_train

$(eval $(call embed,harness_data,$(HARNESS_DATA)))

$(BUILD)/libharness.a: $(call objects_of,$(HARNESS_SOURCES))

$(BIN)/benchmark_train: $(BUILD)/harness/main.o $(HARNESS_PARTS)
	$(call link,$(HARNESS_LIBS))
