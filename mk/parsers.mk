# The log parser's benchmark.
BENCH_TARGETS += bench-parser

.PHONY: bench-parser
bench-parser: $(BIN)/benchmark_train ## parse's time and memory on 570 MB of log, beside ripgrep
	@sh scripts/install-packages.sh bench
	$(Q)$(PYTHON) bench/parse.py $< $(BUILD)/bench/logs
