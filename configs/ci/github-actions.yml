# Copy to .github/workflows/benchmarks.yml. The history lives in the Actions cache: every job starts from the newest
# copy, and only the nightly one saves it, so a pull request is judged against its base branch and leaves no trace.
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
  suite:
    # Hosted runners differ from night to night, and each processor is a series of its own. Use your own if you can.
    # These actions run on Node 24, for which a runner needs version 2.327.1 or later.
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v6

      - name: Build
        run: sh scripts/install-packages.sh build && make -j"$(nproc)"

      - name: Restore the history
        uses: actions/cache/restore@v5
        with:
          path: benchmark_log/history.sqlite
          key: benchmark-history-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: benchmark-history-

      - name: Run the suite
        run: bin/benchmark_train suite configs/suites/nightly.yaml --markdown "$GITHUB_STEP_SUMMARY"

      # A night that fails is part of the history too.
      - name: Save the history
        if: ${{ !cancelled() && github.event_name != 'pull_request' }}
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
