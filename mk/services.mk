# Uploads to the servers that are too large for `make test`. MLFLOW and WEED may name installed programs.
MLFLOW ?= $(BUILD)/services/mlflow/bin/mlflow
WEED ?= $(BUILD)/services/seaweedfs/bin/weed
OLD_CURL ?= $(BUILD)/services/curl
CONDA_PROGRAM ?= $(shell command -v micromamba || command -v mamba || command -v conda || true)

# $(call conda_install,FOLDER,PACKAGE,VARIABLE), where VARIABLE names an installation of the user's instead.
define conda_install
$(if $(CONDA_PROGRAM),,$(error $(2) comes from conda-forge: install micromamba, or set $(3)))
$(CONDA_PROGRAM) create --quiet --yes --prefix $(abspath $(1)) --override-channels --channel conda-forge $(2)
endef

.PHONY: test-services
test-services: ## uploads to a real MLflow and a real S3 server, which it installs under build/
	@sh scripts/install-packages.sh build test services
	@+$(SUBMAKE) $(BIN)/benchmark_train $(MLFLOW) $(WEED) $(OLD_CURL)/lib/libcurl.so.4
	$(Q)MLFLOW=$(abspath $(MLFLOW)) WEED=$(abspath $(WEED)) OLD_CURL=$(abspath $(OLD_CURL)) \
		$(PYTEST) tests/publish/services.py $(PYTEST_FLAGS)

$(BUILD)/services/mlflow/bin/mlflow:
	$(PYTHON) -m venv $(BUILD)/services/mlflow
	$(@D)/pip install --quiet 'mlflow>=3,<4'

$(BUILD)/services/seaweedfs/bin/weed:
	$(call conda_install,$(BUILD)/services/seaweedfs,'seaweedfs>=4.18',WEED)

$(BUILD)/services/curl/lib/libcurl.so.4:
	$(call conda_install,$(BUILD)/services/curl,libcurl=7.81,OLD_CURL)
