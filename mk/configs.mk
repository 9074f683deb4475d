# The ready benchmarks are compiled in, so that they are found by name. This file sorts before harness.mk.
HARNESS_DATA += $(wildcard configs/*.txt)

# PADDLECLAS names a checkout of PaddleClas. Set PADDLE_PYTHON to an interpreter that has
# bench/paddle-requirements.txt, or it is installed under $(BUILD).
PADDLE_VENV := $(BUILD)/paddle
PADDLE_PYTHON ?= $(abspath $(PADDLE_VENV))/bin/python
PADDLE_NEEDED := $(and $(PADDLECLAS),$(filter $(abspath $(PADDLE_VENV))/%,$(PADDLE_PYTHON)))

$(PADDLE_VENV)/installed: bench/paddle-requirements.txt | $(BUILD)/uv/bin/uv
	$(call python_environment,$(PYTHON))

.PHONY: test-frameworks
test-frameworks: all torch test-probe-frameworks test-planted test-writers $(if $(PADDLE_NEEDED),$(PADDLE_VENV)/installed) ## the probe on real frameworks, PyTorch's logs, Caffe if on PATH, and Paddle with PADDLECLAS=CHECKOUT
	@sh scripts/install-packages.sh test
	$(Q)PADDLECLAS=$(abspath $(PADDLECLAS)) PYTHON_WITH_PADDLE=$(PADDLE_PYTHON) TORCH_PYTHON=$(TORCH_PYTHON) \
		$(PYTEST) tests/plan/check_frameworks.py $(PYTEST_FLAGS)
