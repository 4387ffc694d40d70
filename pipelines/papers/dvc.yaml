# Both papers: every study and sweep, then the report. The commands fetch their own data, which
# conf/dataset/ pins, and run in the repository's root, so they share its data and MLflow store.
# The overrides come last: if they are empty, dvc.lock can lose a double space and see a change.
stages:
  designs:
    matrix:
      dataset: ${node_datasets}
      design: ${designs}
    cmd: >-
      cd ../.. && pipelines/stillgraph search dataset=${item.dataset} model=gesn
      model.reservoir=${item.design}
      search=${budget} search.protocol=${protocol} seed=${seed}
      hydra.sweep.dir=results/papers/${budget}/studies/${item.dataset}-${item.design} ${overrides}
    deps:
      - ../../conf/run.yaml
      - ../../conf/search.yaml
      - ../../conf/search/${budget}.yaml
      - ../../conf/dataset/${item.dataset}.yaml
      - ../../conf/model/gesn.yaml
      - ../../conf/readout
      - ../../src/stillgraph/data
      - ../../src/stillgraph/encoders
      - ../../src/stillgraph/evaluation
      - ../../src/stillgraph/experiments
      - ../../src/stillgraph/graph
      - ../../src/stillgraph/measures
      - ../../src/stillgraph/models
      - ../../src/stillgraph/readout
      - ../../src/stillgraph/tasks
    outs:
      - ../../results/papers/${budget}/studies/${item.dataset}-${item.design}

  baseline:
    matrix:
      dataset: ${node_datasets}
    cmd: >-
      cd ../.. && pipelines/stillgraph search dataset=${item.dataset} model=baseline
      search=${budget} search.protocol=${protocol} seed=${seed}
      hydra.sweep.dir=results/papers/${budget}/studies/${item.dataset}-baseline ${overrides}
    deps:
      - ../../conf/run.yaml
      - ../../conf/search.yaml
      - ../../conf/search/${budget}.yaml
      - ../../conf/dataset/${item.dataset}.yaml
      - ../../conf/model/baseline.yaml
      - ../../conf/readout
      - ../../src/stillgraph/data
      - ../../src/stillgraph/encoders
      - ../../src/stillgraph/evaluation
      - ../../src/stillgraph/experiments
      - ../../src/stillgraph/graph
      - ../../src/stillgraph/measures
      - ../../src/stillgraph/models
      - ../../src/stillgraph/readout
      - ../../src/stillgraph/tasks
    outs:
      - ../../results/papers/${budget}/studies/${item.dataset}-baseline

  ugcn:
    matrix:
      dataset: ${graph_datasets}
    cmd: >-
      cd ../.. && pipelines/stillgraph search dataset=${item.dataset} model=ugcn
      search=${budget} search.protocol=${protocol} seed=${seed}
      hydra.sweep.dir=results/papers/${budget}/studies/${item.dataset}-ugcn ${overrides}
    deps:
      - ../../conf/run.yaml
      - ../../conf/search.yaml
      - ../../conf/search/${budget}.yaml
      - ../../conf/dataset/${item.dataset}.yaml
      - ../../conf/model/ugcn.yaml
      - ../../conf/readout
      - ../../src/stillgraph/data
      - ../../src/stillgraph/encoders
      - ../../src/stillgraph/evaluation
      - ../../src/stillgraph/experiments
      - ../../src/stillgraph/graph
      - ../../src/stillgraph/measures
      - ../../src/stillgraph/models
      - ../../src/stillgraph/readout
      - ../../src/stillgraph/tasks
    outs:
      - ../../results/papers/${budget}/studies/${item.dataset}-ugcn

  sweep:
    foreach: ${sweeps}
    do:
      cmd: >-
        cd ../.. && pipelines/stillgraph run -m experiment=${item}_${budget} seed=${seed}
        hydra.sweep.dir=results/papers/${budget}/sweeps/${item} ${overrides}
      deps:
        - ../../conf/run.yaml
        - ../../conf/dataset
        - ../../conf/experiment/${item}_${budget}.yaml
        - ../../conf/model
        - ../../conf/readout
        - ../../src/stillgraph/data
        - ../../src/stillgraph/encoders
        - ../../src/stillgraph/evaluation
        - ../../src/stillgraph/experiments
        - ../../src/stillgraph/graph
        - ../../src/stillgraph/measures
        - ../../src/stillgraph/models
        - ../../src/stillgraph/readout
        - ../../src/stillgraph/tasks
      outs:
        - ../../results/papers/${budget}/sweeps/${item}:
            persist: true # a rerun keeps the jobs whose code, config and data are unchanged

  report:
    cmd: >-
      cd ../.. && pipelines/stillgraph report results/papers/${budget}
      --out results/papers/report
    deps:
      - ../../results/papers/${budget}
      - ../../src/stillgraph/report
    outs:
      - ../../results/papers/report

plots:
  - ../../results/papers/report/figures/png
