# fetch -> split -> search -> evaluate for each dataset and model in params.yaml, then the report.
# pipelines/demo and pipelines/problems link to this file, and each has a params.yaml of its own.
stages:
  # A small file for each stage below, with hashes of the config, code, package versions and data
  # that its command uses. This runs every time, and a stage reruns if its own file has changed.
  fingerprints:
    cmd: ${root}/pipelines/stillgraph stage fingerprints data/fingerprints/main
    always_changed: true
    outs:
      - data/fingerprints/main:
          cache: false

  fetch-node:
    foreach: ${node.datasets}
    do: &fetch
      cmd: ${root}/pipelines/stillgraph fetch ${item} @data/fingerprints/main/dataset.args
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
        ${root}/pipelines/stillgraph split ${item} --splits ${splits}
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
        ${root}/pipelines/stillgraph search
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
        ${root}/pipelines/stillgraph evaluate results/search/${item.dataset}-${item.model}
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

  summary:
    cmd:
      - ${root}/pipelines/stillgraph report results/test --params params.yaml --out results
      - ${root}/pipelines/stillgraph stage overview results
    deps:
      - results/search
      - results/test
      - data/fingerprints/main/summary.json
    params:
      - node
      - graph
      - series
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
  - results/plots # pipelines/papers adds its figures here
