# bin/reference_train
TRAINER_SOURCES = $(filter-out trainer/main.c trainer/cuda/% trainer/mpi/%,$(call sources_in,trainer))
TRAINER_PARTS := $(BUILD)/generated/trainer_data.o $(BUILD)/libtrainer.a $(BUILD)/libbase.a
TRAINER_LIBS = $(call libraries,yaml-0.1 libcjson openblas libjpeg libpng zlib) -lunistring -fopenmp -ldl -lm
PROGRAMS += $(BIN)/reference_train
UNIT_PARTS_trainer := $(TRAINER_PARTS)
UNIT_LIBS_trainer = $(TRAINER_LIBS)

$(eval $(call embed,trainer_data,$(wildcard trainer/models/*.yaml)))

$(BUILD)/trainer/%.o: FILE_FLAGS += -fopenmp

$(BUILD)/libtrainer.a: $(call objects_of,$(TRAINER_SOURCES))

$(BIN)/reference_train: $(BUILD)/trainer/main.o $(TRAINER_PARTS)
	$(call link,$(TRAINER_LIBS))

.PHONY: test-twins
test-twins: $(BIN)/reference_train torch ## every model's loss and gradients against PyTorch (MODELS='A B' for a few)
	$(TORCH_PYTHON) -B bench/check_twins.py $(BIN)/reference_train $(MODELS)
