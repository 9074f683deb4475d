# `why` beside HolisticTraceAnalysis. Set HTA_PYTHON to an interpreter that has bench/traces-requirements.txt,
# or it is installed under $(BUILD).
HTA_VENV := $(BUILD)/hta
HTA_PYTHON ?= $(HTA_VENV)/bin/python
BENCH_TARGETS += bench-traces
PYTORCH_TESTS += tests/profile/test_traces_pytorch.py

$(HTA_VENV)/installed: bench/traces-requirements.txt | $(BUILD)/uv/bin/uv
	$(call python_environment,$(PYTHON))

.PHONY: bench-traces
bench-traces: $(BIN)/benchmark_train $(if $(filter $(HTA_VENV)/%,$(HTA_PYTHON)),$(HTA_VENV)/installed) ## why's time and memory beside HolisticTraceAnalysis, and on a gigabyte
	$(Q)$(PYTHON) bench/traces.py $< $(HTA_PYTHON) ../shared/traces $(BUILD)/bench/traces
