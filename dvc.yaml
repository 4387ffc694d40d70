# stillgraph's pipeline: fetch -> split -> studies and sweeps -> report. params.yaml says what to
# run, so this file needs no edit.
# The overrides come last: if they are empty, dvc.lock can lose a double space and see a change.
stages:
  # A small file for each stage below, with hashes of the config, code, package versions and data
  # that its command uses. This runs every time, and a stage reruns if its own file has changed.
  fingerprints:
    cmd:
      - ${program} stage fingerprints data/fingerprints/main
      # The summary depends on these folders, and DVC wants a file in each.
      - mkdir -p results/search results/test results/sweeps
      - touch results/search/.keep results/test/.keep results/sweeps/.keep
    always_changed: true
    outs:
      - data/fingerprints/main:
          cache: false

  fetch-node:
    foreach: ${node.datasets}
    do: &fetch
      cmd: ${program} fetch ${item} @data/fingerprints/main/dataset.args
      deps:
        - data/fingerprints/main/fetch/${item}.json
      outs:
        - data/raw/${item}:
            persist: true # files that pass their check are not downloaded again
  fetch-graph:
    foreach: ${graph.datasets}
    do: *fetch
  fetch-series:
    foreach: ${series.datasets}
    do: *fetch

  split-node:
    foreach: ${node.datasets}
    do: &split
      cmd: >-
        ${program} split ${item} --splits ${splits}
        @data/fingerprints/main/dataset.args
      deps:
        - data/raw/${item}
        - data/fingerprints/main/split/${item}.json
      outs:
        - data/splits/${item}
  split-graph:
    foreach: ${graph.datasets}
    do: *split
  split-series:
    foreach: ${series.datasets}
    do: *split

  search-node:
    matrix:
      dataset: ${node.datasets}
      model: ${node.models}
    <<: &search
      cmd: >-
        ${program} search
        dataset=${item.dataset} dataset.splits=${splits} model=${item.model} metric=${metric}
        search=${budget} search.protocol=${protocol} search.evaluate=false seed=${seed}
        'own_files=${own_files}'
        hydra.sweep.dir=results/search/${item.dataset}-${item.model} ${overrides}
      deps:
        - data/raw/${item.dataset}/manifest.json # it has the hash of the data as it is read
        - data/splits/${item.dataset}
        - data/fingerprints/main/search/${item.dataset}-${item.model}.json
      outs:
        - results/search/${item.dataset}-${item.model}
  search-graph:
    matrix:
      dataset: ${graph.datasets}
      model: ${graph.models}
    <<: *search
  search-series:
    matrix:
      dataset: ${series.datasets}
      model: ${series.models}
    <<: *search

  evaluate-node:
    matrix:
      dataset: ${node.datasets}
      model: ${node.models}
    <<: &evaluate
      # The file after @ names the code of your own that the project's config lets this stage run.
      cmd: >-
        ${program} evaluate results/search/${item.dataset}-${item.model}
        --out results/test/${item.dataset}-${item.model}
        @data/fingerprints/main/search/${item.dataset}-${item.model}.imports
      deps:
        # It names the study, and that name is a hash of the code, the config and the data.
        # Unlike its folder, it holds no timing, and so is the same in every clone.
        - results/search/${item.dataset}-${item.model}/selection.json
      outs:
        - results/test/${item.dataset}-${item.model}
  evaluate-graph:
    matrix:
      dataset: ${graph.datasets}
      model: ${graph.models}
    <<: *evaluate
  evaluate-series:
    matrix:
      dataset: ${series.datasets}
      model: ${series.models}
    <<: *evaluate

  # A study of GESN for each design, and one of U-GCN for each pooling. Each also scores on test.
  design:
    matrix:
      dataset: ${node.datasets}
      part: ${designs}
    cmd: >-
      ${program} search
      dataset=${item.dataset} dataset.splits=${splits} model=gesn model.reservoir=${item.part}
      metric=${metric} search=${budget} search.protocol=${protocol} seed=${seed}
      'own_files=${own_files}' hydra.sweep.dir=results/test/${key} ${overrides}
    <<: &study
      deps:
        - data/raw/${item.dataset}/manifest.json
        - data/splits/${item.dataset}
        - data/fingerprints/main/search/${key}.json
      outs:
        - results/test/${key}
  pooling:
    matrix:
      dataset: ${graph.datasets}
      part: ${poolings}
    cmd: >-
      ${program} search
      dataset=${item.dataset} dataset.splits=${splits} model=ugcn model.pooling=${item.part}
      metric=${metric} search=${budget} search.protocol=${protocol} seed=${seed}
      'own_files=${own_files}' hydra.sweep.dir=results/test/${key} ${overrides}
    <<: *study

  # `stage sweep` is `run -m`, less the overrides that are meant for a search.
  sweep-design:
    matrix:
      dataset: ${node.datasets}
      part: ${designs}
      sweep: ${design_sweeps}
    cmd: >-
      ${program} stage sweep experiment=${item.sweep}
      dataset=${item.dataset} dataset.splits=${splits} model=gesn model.reservoir=${item.part}
      metric=${metric} seed=${seed}
      'own_files=${own_files}' hydra.sweep.dir=results/sweeps/${key} ${overrides}
    <<: &sweep
      deps:
        - data/raw/${item.dataset}/manifest.json
        - data/splits/${item.dataset}
        - data/fingerprints/main/sweeps/${key}.json
      outs:
        - results/sweeps/${key}
  sweep-pooling:
    matrix:
      dataset: ${graph.datasets}
      part: ${poolings}
      sweep: ${pooling_sweeps}
    cmd: >-
      ${program} stage sweep experiment=${item.sweep}
      dataset=${item.dataset} dataset.splits=${splits} model=ugcn model.pooling=${item.part}
      metric=${metric} seed=${seed}
      'own_files=${own_files}' hydra.sweep.dir=results/sweeps/${key} ${overrides}
    <<: *sweep
  # These name their own dataset and model, and fetch their own data.
  sweep:
    foreach: ${sweeps}
    do:
      cmd: >-
        ${program} stage sweep experiment=${item}_${budget} dataset.splits=${splits}
        metric=${metric} seed=${seed}
        'own_files=${own_files}' hydra.sweep.dir=results/sweeps/${item}_${budget} ${overrides}
      deps:
        - data/fingerprints/main/sweeps/${item}.json
      outs:
        - results/sweeps/${item}_${budget}:
            persist: true # a rerun keeps the jobs whose code, config and data are unchanged

  summary:
    cmd: ${program} stage summary results
    deps:
      - results/search
      - results/test
      - results/sweeps
      - data/fingerprints/main/summary.json
    params:
      - node
      - graph
      - series
      - designs
      - design_sweeps
      - poolings
      - pooling_sweeps
      - sweeps
      - budget
      - names
    outs:
      - results/.stillgraph-files.json
      - results/summary.md
      - results/summary.csv
      - results/accuracy.csv
      - results/report.html
      - results/tables
      - results/figures
      - results/metrics
      - results/plots/main

metrics:
  - results/metrics
plots:
  - results/plots
