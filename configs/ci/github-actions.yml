# Copy to .github/workflows/benchmarks.yml. The history lives in the Actions cache: each night starts from the newest
# copy and saves it again. A pull request needs no history, since it runs beside the commit that it branched from.
# As it stands it benchmarks this project. For your own, let the build install benchmark_train and your requirements, put
# your 'python train.py' in place of --config and the two words after it, name your own suite file, and drop --build.
name: benchmarks

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
  pull_request:

permissions:
  contents: read

# Two nights at once would each save a history that lacks the other's runs.
concurrency:
  group: benchmarks-${{ github.ref }}

jobs:
  pull-request:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0

      - name: Build
        run: sh scripts/install-packages.sh build && make -j"$(nproc)"

      - name: Compare with the base branch
        run: >-
          bin/benchmark_train ab --against "origin/$GITHUB_BASE_REF" --build "make -j$(nproc)" --extend-to 15m --fail-if-slower
          --markdown "$GITHUB_STEP_SUMMARY" --config MobileNetV2 dynamic_bs8_fp32_DP_N1C1

  suite:
    if: github.event_name != 'pull_request'
    # Hosted runners differ from night to night, and each processor is a series of its own. Use your own if you can.
    # These actions run on Node 24, for which a runner needs version 2.327.1 or later.
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0 # earlier commits run beside this one

      - name: Build
        run: sh scripts/install-packages.sh build && make -j"$(nproc)"

      - name: Restore the history
        uses: actions/cache/restore@v5
        with:
          path: benchmark_log/history.sqlite
          key: benchmark-history-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: benchmark-history-

      - name: Run the suite
        run: >-
          bin/benchmark_train suite configs/suites/nightly.yaml --build "make -j$(nproc)"
          --markdown "$GITHUB_STEP_SUMMARY"

      # A night that fails is part of the history too.
      - name: Save the history
        if: ${{ !cancelled() }}
        uses: actions/cache/save@v5
        with:
          path: benchmark_log/history.sqlite
          key: benchmark-history-${{ github.run_id }}-${{ github.run_attempt }}

      # The logs in benchmark_log/ are the jobs' own bytes, and may show a token.
      - name: Mask secrets
        if: ${{ !cancelled() }}
        run: |
          bin/benchmark_train history copy benchmark_artifact
          cp benchmark_log/report.html benchmark_log/junit.xml benchmark_artifact/

      # GitHub evicts a cache that goes unused for a week. The artifact has a copy to put back.
      - name: Keep the dashboard and the logs
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: benchmarks
          path: benchmark_artifact/
