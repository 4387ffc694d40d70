# fetch -> split -> search -> evaluate for each dataset and model in params.yaml, then the report.
# pipelines/demo and pipelines/problems link to this file, and each has a params.yaml of its own.
stages:
  # Links to each dataset's and model's config, and to the code of your own that it names. DVC
  # hashes what they point to. It would replace the links with copies if it cached them.
  sources:
    cmd: ${root}/pipelines/stillgraph stage sources data/sources
    deps:
      - ${root}/conf
    params:
      - node
      - graph
      - overrides
    outs:
      - data/sources:
          cache: false

  fetch-node:
    foreach: ${node.datasets}
    do: &fetch
      cmd: ${root}/pipelines/stillgraph fetch ${item}
      deps:
        - data/sources/dataset/${item}
        - ${root}/src/stillgraph/data
        - ${root}/src/stillgraph/user_code.py
        - ${root}/${own_files}
      outs:
        - data/raw/${item}:
            persist: true # files that pass their check are not downloaded again
  fetch-graph:
    foreach: ${graph.datasets}
    do: *fetch

  split-node:
    foreach: ${node.datasets}
    do: &split
      cmd: ${root}/pipelines/stillgraph split ${item} --splits ${splits}
      deps:
        - data/raw/${item}
        - data/sources/dataset/${item}
        - ${root}/src/stillgraph/data
        - ${root}/src/stillgraph/graph
        - ${root}/src/stillgraph/tasks
      outs:
        - data/splits/${item}
  split-graph:
    foreach: ${graph.datasets}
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
        hydra.sweep.dir=results/search/${item.dataset}-${item.model} ${overrides}
      deps:
        - data/raw/${item.dataset}
        - data/splits/${item.dataset}
        - data/sources/dataset/${item.dataset}
        - data/sources/model/${item.model}
        - ${root}/conf/run.yaml
        - ${root}/conf/search.yaml
        - ${root}/conf/search/${budget}.yaml
        - ${root}/conf/readout
        - ${root}/src/stillgraph/data
        - ${root}/src/stillgraph/encoders
        - ${root}/src/stillgraph/evaluation
        - ${root}/src/stillgraph/experiments
        - ${root}/src/stillgraph/graph
        - ${root}/src/stillgraph/measures
        - ${root}/src/stillgraph/models
        - ${root}/src/stillgraph/readout
        - ${root}/src/stillgraph/tasks
        - ${root}/src/stillgraph/user_code.py
      outs:
        - results/search/${item.dataset}-${item.model}
  search-graph:
    matrix:
      dataset: ${graph.datasets}
      model: ${graph.models}
    <<: *search

  evaluate-node:
    matrix:
      dataset: ${node.datasets}
      model: ${node.models}
    <<: &evaluate
      cmd: >-
        ${root}/pipelines/stillgraph evaluate results/search/${item.dataset}-${item.model}
        --out results/test/${item.dataset}-${item.model}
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

  summary:
    cmd:
      - ${root}/pipelines/stillgraph report results/test --params params.yaml --out results
      - ${root}/pipelines/stillgraph stage overview results
    deps:
      - results/search
      - results/test
      - ${root}/src/stillgraph/report
    params:
      - node
      - graph
    outs:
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
