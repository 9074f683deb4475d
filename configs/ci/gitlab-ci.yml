# Copy to .gitlab-ci.yml, and add a pipeline schedule. The history lives in the cache, so runners need a shared cache,
# or use one runner. A merge request needs no history, since it runs beside the commit that it branched from.
# As it stands it benchmarks this project. For your own, let the build install benchmark_train and your requirements, put
# your 'python train.py' in place of --config and the two words after it, name your own suite file, and drop --build.
.benchmarks:
  image: debian:stable
  timeout: 2h
  variables:
    GIT_DEPTH: 0 # earlier commits run beside this one
  before_script:
    - apt-get update -qq && apt-get install -y -qq make
    - sh scripts/install-packages.sh build
    - make -j"$(nproc)"

nightly:
  extends: .benchmarks
  resource_group: benchmarks # two nights at once would each save a history that lacks the other's runs
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule" || $CI_PIPELINE_SOURCE == "web"
  script:
    - bin/benchmark_train suite configs/suites/nightly.yaml --build "make -j$(nproc)"
  after_script: # the logs in benchmark_log/ are the jobs' own bytes, and may show a token
    - bin/benchmark_train history copy benchmark_artifact
    - cp benchmark_log/report.html benchmark_log/summary.md benchmark_artifact/
  cache:
    key: benchmark-history
    paths: [benchmark_log/history.sqlite]
    when: always # a night that fails is part of the history too
  artifacts:
    when: always
    paths: [benchmark_artifact/]
    reports:
      junit: benchmark_log/junit.xml

merge-request:
  extends: .benchmarks
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - >-
      bin/benchmark_train ab --against "$CI_MERGE_REQUEST_DIFF_BASE_SHA" --build "make -j$(nproc)" --extend-to 15m --fail-if-slower
      --markdown verdict.md --config MobileNetV2 dynamic_bs8_fp32_DP_N1C1
  artifacts:
    when: always
    paths: [verdict.md]
