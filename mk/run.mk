# The runner: its stand-in GPU driver, its benchmark, and its tests on real cluster engines.
TEST_HELPERS += $(BUILD)/fake-nvml/libnvidia-ml.so.1
BENCH_TARGETS += bench-overhead

$(BUILD)/fake-nvml/libnvidia-ml.so.1: tests/stand_ins/nvml.c
	@mkdir -p $(@D)
	$(Q)$(CC) $(PROJECT_CFLAGS) -shared -fPIC -o $@ $<

.PHONY: bench-overhead
bench-overhead: $(BIN)/benchmark_train ## what the harness adds to a run, beside a shell's redirection
	$(Q)$(PYTHON) bench/overhead.py $(BIN)/benchmark_train

.PHONY: test-cluster
test-cluster: torch ## as root: Open MPI across two network namespaces, Slurm, and torchrun
	@sh scripts/install-packages.sh build test cluster
	@+$(SUBMAKE) all
	$(Q)TORCH_PYTHON=$(TORCH_PYTHON) $(PYTEST) tests/cluster/engines.py $(PYTEST_FLAGS)
