# bin/reference_train_cuda.so, where the CUDA toolkit and cuDNN 9 are found. CUDA_HOME= builds without it.
ifeq ($(origin CUDA_HOME),undefined)
CUDA_HOME := $(patsubst %/bin/nvcc,%,$(realpath $(firstword $(shell command -v nvcc) /usr/local/cuda/bin/nvcc)))
endif
NVCC := $(if $(CUDA_HOME),$(wildcard $(CUDA_HOME)/bin/nvcc))

# Further prefixes to look in, for a cuDNN or NCCL that is neither in the toolkit nor in the system's folders.
CUDA_PREFIXES := $(filter-out /usr,$(CUDA_HOME) $(CUDNN_HOME) $(NCCL_HOME))
CUDA_CPPFLAGS := $(addprefix -isystem ,$(wildcard $(CUDA_PREFIXES:%=%/include)))
CUDA_LIBRARY_FOLDERS := $(wildcard $(foreach prefix,$(CUDA_PREFIXES),$(prefix)/lib64 $(prefix)/lib))
cuda_macro = $(shell echo $(2) | $(CC) $(CUDA_CPPFLAGS) -include $(1) -E -P - 2>/dev/null | tail -n 1)
CUDA_FOUND := $(and $(NVCC),$(filter 9,$(call cuda_macro,cudnn_version.h,CUDNN_MAJOR)))
NCCL_FOUND := $(and $(CUDA_FOUND),$(filter 2,$(call cuda_macro,nccl.h,NCCL_MAJOR)))

# Machine code for Turing, Ampere, Ada and Hopper, and PTX that the driver compiles for newer cards.
CUDA_ARCHITECTURES ?= -gencode arch=compute_75,code=sm_75 -gencode 'arch=compute_80,code=[sm_80,sm_90,compute_80]'

GPU_CONFORMANCE := $(BUILD)/gpu_conformance
TEST_HELPERS += $(GPU_CONFORMANCE)
UNIT_PARTS_cuda = $(BUILD)/trainer/cuda/plan.o $(TRAINER_PARTS)
UNIT_LIBS_cuda = $(TRAINER_LIBS)

$(GPU_CONFORMANCE): $(call objects_of,tests/cuda/programs/gpu_conformance.c \
		$(addprefix tests/trainer/,cases.c conformance.c reference.c)) \
		$(BUILD)/generated/trainer_data.o $(BUILD)/libtrainer.a $(BUILD)/libbase.a
	$(call link,$(TRAINER_LIBS))

GPU_BUNDLE := $(BUILD)/gpu-check
.PHONY: gpu-bundle gpu-check
gpu-bundle: ## `make dist` with the GPU checks, for a machine that has no compiler or network
	$(if $(CUDA_FOUND),,$(error the CUDA toolkit and cuDNN 9 were not found; see docs/gpu.md))
	@sh scripts/install-packages.sh build package
	@rm -rf $(GPU_BUNDLE)
	@+$(SUBMAKE) install $(GPU_CONFORMANCE) DESTDIR=$(GPU_BUNDLE) PREFIX=
	$(Q)install $(GPU_CONFORMANCE) $(GPU_BUNDLE)/bin
	$(Q)install -D -m 644 -t $(GPU_BUNDLE)/bench $(addprefix bench/,gpu_check.py torch_steps.py torch_twin.py)
	$(Q)install -D -m 644 -t $(GPU_BUNDLE)/trainer/models trainer/models/*.yaml
	$(Q)sh packaging/bundle.sh $(GPU_BUNDLE) $(GPU_BUNDLE).tar.gz

gpu-check: gpu-bundle ## all that needs a GPU, from that bundle, in under eight minutes
	$(Q)$(PYTHON) -B $(GPU_BUNDLE)/bench/gpu_check.py $(GPU_CHECK_FLAGS)

ifeq ($(CUDA_FOUND),)
LINT_WITHOUT_HEADERS += $(filter-out %/plan.c,$(call sources_in,trainer/cuda tests/cuda/stand_in))
else
CUDA_CPPFLAGS += $(if $(NCCL_FOUND),-DWITH_NCCL)
LINT_CPPFLAGS += $(CUDA_CPPFLAGS)
NEED_NCCL := $(if $(NCCL_FOUND),,trainer/cuda/collective.c tests/cuda/stand_in/nccl.c)
LINT_WITHOUT_HEADERS += $(NEED_NCCL)

# A module cannot use the program's copy of these, so it has its own.
CUDA_SHARED_SOURCES := base/error.c base/memory.c base/strlist.c base/text.c base/buffer.c trainer/graph/graph.c \
	trainer/parallel/buckets.c
module_objects = $(patsubst %.c,$(BUILD)/%.pic.o,$(filter-out $(NEED_NCCL),$(1)))
CUDA_OBJECTS := $(call module_objects,$(call sources_in,trainer/cuda) $(CUDA_SHARED_SOURCES))
MODULE_FLAGS := -shared -Wl,--no-undefined -ldl -lm
CUDA_LIBS := $(foreach folder,$(CUDA_LIBRARY_FOLDERS),-L$(folder) -Xlinker -rpath=$(folder)) \
	-Wl,--enable-new-dtags -lcudnn -lcublas -lcudart

$(BUILD)/%.pic.o: FILE_FLAGS += -fPIC $(CUDA_CPPFLAGS)
$(BUILD)/%.pic.o: %.c
	$(compile)
$(CUDA_OBJECTS): FILE_FLAGS += -fvisibility=hidden

# The sanitizers cannot see into the device, so their build has only the stand-in.
ifeq ($(findstring -fsanitize,$(VARIANT_FLAGS)),)
PROGRAMS += $(BIN)/reference_train_cuda.so
endif

$(BUILD)/%.cu.o: %.cu
	@mkdir -p $(@D)
	@echo "  NVCC  $<"
	$(Q)$(NVCC) -I. -O2 -lineinfo $(CUDA_ARCHITECTURES) $(NVCCFLAGS) -MMD -MP -c -o $@ $< \
		-Xcompiler -fPIC,-fvisibility=hidden,-fno-exceptions,-fno-threadsafe-statics

$(BIN)/reference_train_cuda.so: $(CUDA_OBJECTS) $(BUILD)/trainer/cuda/kernels/kernels.cu.o
	$(call link,$(MODULE_FLAGS) $(CUDA_LIBS))

# The same module over a stand-in for NVIDIA's libraries, with the kernels compiled for the host.
CUDA_STAND_IN := $(BUILD)/fake-cuda
TEST_HELPERS += $(CUDA_STAND_IN)/reference_train_cuda.so

$(CUDA_STAND_IN)/libcuda.so.1: $(call module_objects,$(call sources_in,tests/cuda/stand_in))
	$(call link,$(MODULE_FLAGS) -Xlinker -soname=$(@F))
	$(Q)ln -sf $(@F) $(@D)/libnccl.so.2

$(CUDA_STAND_IN)/reference_train_cuda.so: $(CUDA_OBJECTS) $(CUDA_STAND_IN)/libcuda.so.1
	$(call link,$(MODULE_FLAGS) $(CUDA_STAND_IN)/libcuda.so.1)
endif
