# Both papers: every study and sweep, then the report. The commands fetch their own data, which
# conf/dataset/ pins, and run in the repository's root, so they share its data and MLflow store.
# The overrides come last: if they are empty, dvc.lock can lose a double space and see a change.
# No output is cached, or a `dvc exp run` of the main pipeline would warn of each that is missing.
stages:
  # As in the main dvc.yaml, a stage reruns if its own file in this folder has changed.
  fingerprints:
    cmd: >-
      cd ../.. && pipelines/stillgraph stage fingerprints data/fingerprints/papers
      --pipeline pipelines/papers/dvc.yaml
    always_changed: true
    outs:
      - ../../data/fingerprints/papers:
          cache: false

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
      - ../../data/fingerprints/papers/studies/${item.dataset}-${item.design}.json
    outs:
      - ../../results/papers/${budget}/studies/${item.dataset}-${item.design}:
          cache: false

  baseline:
    matrix:
      dataset: ${node_datasets}
    cmd: >-
      cd ../.. && pipelines/stillgraph search dataset=${item.dataset} model=baseline
      search=${budget} search.protocol=${protocol} seed=${seed}
      hydra.sweep.dir=results/papers/${budget}/studies/${item.dataset}-baseline ${overrides}
    deps:
      - ../../data/fingerprints/papers/studies/${item.dataset}-baseline.json
    outs:
      - ../../results/papers/${budget}/studies/${item.dataset}-baseline:
          cache: false

  ugcn:
    matrix:
      dataset: ${graph_datasets}
    cmd: >-
      cd ../.. && pipelines/stillgraph search dataset=${item.dataset} model=ugcn
      search=${budget} search.protocol=${protocol} seed=${seed}
      hydra.sweep.dir=results/papers/${budget}/studies/${item.dataset}-ugcn ${overrides}
    deps:
      - ../../data/fingerprints/papers/studies/${item.dataset}-ugcn.json
    outs:
      - ../../results/papers/${budget}/studies/${item.dataset}-ugcn:
          cache: false

  sweep:
    foreach: ${sweeps}
    do:
      cmd: >-
        cd ../.. && pipelines/stillgraph run -m experiment=${item}_${budget} seed=${seed}
        hydra.sweep.dir=results/papers/${budget}/sweeps/${item} ${overrides}
      deps:
        - ../../data/fingerprints/papers/sweeps/${item}.json
      outs:
        - ../../results/papers/${budget}/sweeps/${item}:
            cache: false
            persist: true # a rerun keeps the jobs whose code, config and data are unchanged

  report:
    cmd:
      - cd ../.. && pipelines/stillgraph report results/papers/${budget} --out results/papers/report
      # The main dvc.yaml shows all of results/plots. A plot named here would be an error until it ran.
      - cd ../.. && mkdir -p results/plots && cp -R results/papers/report/figures/png results/plots/papers
    deps:
      - ../../results/papers/${budget}
      - ../../data/fingerprints/papers/report.json
    params:
      - budget # once a stage names a key, `dvc exp show` leaves out the file's other keys
    outs:
      - ../../results/papers/report:
          cache: false
      - ../../results/plots/papers:
          cache: false
