# auto, its ablation, the other untrained systems and the over-smoothing profiles, then the report.
# The commands run in the repository's root, so they share its data and MLflow store.
# No output is cached, or a `dvc exp run` of the main pipeline would warn of each that is missing.
stages:
  # As in the main dvc.yaml, a stage reruns if its own file in this folder has changed.
  fingerprints:
    cmd: >-
      cd ../.. && pipelines/stillgraph stage fingerprints data/fingerprints/beyond
      --pipeline pipelines/beyond/dvc.yaml
    always_changed: true
    outs:
      - ../../data/fingerprints/beyond:
          cache: false

  auto-node:
    foreach: ${node_datasets}
    do: &auto
      cmd: >-
        cd ../.. && pipelines/stillgraph search dataset=${item} model=auto
        search=${budget} search.protocol=${protocol} seed=${seed} n_seeds=1
        hydra.sweep.dir=results/beyond/${budget}/auto/${item} ${overrides}
      deps:
        - ../../data/fingerprints/beyond/auto/${item}.json
      outs:
        - ../../results/beyond/${budget}/auto/${item}:
            cache: false
  auto-graph:
    foreach: ${graph_datasets}
    do: *auto

  ablation-node:
    foreach: ${node_ablation.splits}
    do:
      cmd: >-
        cd ../.. && pipelines/stillgraph run -m dataset=${key} model=auto
        dataset.n_splits=${item} model.without=${node_ablation.parts} resume=true seed=${seed}
        hydra.sweep.dir=results/beyond/${budget}/ablation/${key} ${overrides}
      deps:
        - ../../data/fingerprints/beyond/ablation/${key}.json
      outs: &ablation
        - ../../results/beyond/${budget}/ablation/${key}:
            cache: false
            persist: true
  ablation-graph:
    foreach: ${graph_ablation.splits}
    do:
      cmd: >-
        cd ../.. && pipelines/stillgraph run -m dataset=${key} model=auto
        dataset.n_splits=${item} model.without=${graph_ablation.parts} resume=true seed=${seed}
        hydra.sweep.dir=results/beyond/${budget}/ablation/${key} ${overrides}
      deps:
        - ../../data/fingerprints/beyond/ablation/${key}.json
      outs: *ablation

  system-node:
    matrix:
      dataset: ${node_datasets}
      model: ${node_systems}
    <<: &system
      cmd: >-
        cd ../.. && pipelines/stillgraph search dataset=${item.dataset} model=${item.model}
        search=${budget} search.protocol=${protocol} seed=${seed} measures=[convergence]
        hydra.sweep.dir=results/beyond/${budget}/systems/${item.dataset}-${item.model} ${overrides}
      deps:
        - ../../data/fingerprints/beyond/systems/${item.dataset}-${item.model}.json
      outs:
        - ../../results/beyond/${budget}/systems/${item.dataset}-${item.model}:
            cache: false
  system-graph:
    matrix:
      dataset: ${graph_datasets}
      model: ${graph_systems}
    <<: *system

  profile:
    foreach: ${profiles}
    do:
      cmd: >-
        cd ../.. && pipelines/stillgraph run -m ${item} measures=[smoothing_profile] seed=${seed}
        hydra.sweep.dir=results/beyond/${budget}/profiles/${key} ${overrides}
      deps:
        - ../../data/fingerprints/beyond/profiles/${key}.json
      outs:
        - ../../results/beyond/${budget}/profiles/${key}:
            cache: false

  report:
    cmd: >-
      cd ../.. && pipelines/stillgraph report results/beyond/${budget} --out results/beyond/report
    deps:
      - ../../results/beyond/${budget}
      - ../../data/fingerprints/beyond/report.json
    params:
      - budget # once a stage names a key, `dvc exp show` leaves out the file's other keys
    outs:
      - ../../results/beyond/report:
          cache: false
