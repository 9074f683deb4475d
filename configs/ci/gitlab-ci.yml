# Copy to .gitlab-ci.yml, and add a pipeline schedule. The history lives in the cache: a merge request only reads it,
# so it is judged against its target branch and leaves no trace. Runners need a shared cache, or use one runner.
.benchmarks:
  image: debian:stable
  timeout: 2h
  script:
    - apt-get update -qq && apt-get install -y -qq make
    - sh scripts/install-packages.sh build
    - make -j"$(nproc)"
    - bin/benchmark_train suite configs/suites/nightly.yaml
  after_script: # the logs in benchmark_log/ are the jobs' own bytes, and may show a token
    - bin/benchmark_train history copy benchmark_artifact
    - cp benchmark_log/report.html benchmark_log/summary.md benchmark_artifact/
  cache:
    key: benchmark-history
    paths: [benchmark_log/history.sqlite]
    unprotect: true # or merge requests could not read what the protected branch saved
    when: always # a night that fails is part of the history too
  artifacts:
    when: always
    paths: [benchmark_artifact/]
    reports:
      junit: benchmark_log/junit.xml

nightly:
  extends: .benchmarks
  resource_group: benchmarks # two nights at once would each save a history that lacks the other's runs
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule" || $CI_PIPELINE_SOURCE == "web"

merge-request:
  extends: .benchmarks
  cache:
    policy: pull
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
