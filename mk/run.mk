# The runner: its stand-in GPU driver, its benchmark, and its tests on real cluster engines.
TEST_HELPERS += $(BUILD)/fake-nvml/libnvidia-ml.so.1
BENCH_TARGETS += bench-overhead

$(BUILD)/fake-nvml/libnvidia-ml.so.1: tests/stand_ins/nvml.c
	@mkdir -p $(@D)
	$(Q)$(CC) $(PROJECT_CFLAGS) -shared -fPIC -o $@ $<

.PHONY: bench-overhead
bench-overhead: $(BIN)/benchmark_train ## what the harness adds to a run, beside a shell's redirection
	$(Q)$(PYTHON) bench/overhead.py $(BIN)/benchmark_train

# From conda-forge, because a system package would take the place of Open MPI's mpirun.
MPICH ?= $(BUILD)/mpich

$(BUILD)/mpich/bin/mpirun:
	$(call conda_install,$(BUILD)/mpich,mpich,MPICH)

.PHONY: test-cluster
test-cluster: torch $(MPICH)/bin/mpirun ## as root: Open MPI and MPICH across two network namespaces, Slurm, and torchrun
	@sh scripts/install-packages.sh build test cluster
	@+$(SUBMAKE) all
	$(Q)TORCH_PYTHON=$(TORCH_PYTHON) MPICH=$(abspath $(MPICH)) $(PYTEST) tests/cluster/engines.py $(PYTEST_FLAGS)
