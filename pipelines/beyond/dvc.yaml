# auto, its ablation, the other untrained systems and the over-smoothing profiles, then the report.
# As in pipelines/papers, the commands run in the repository's root, and the overrides come last.
# No output is cached, or a `dvc exp run` of the main pipeline would warn of each that is missing.
stages:
  auto-node:
    foreach: ${node_datasets}
    do: &auto
      cmd: >-
        cd ../.. && pipelines/stillgraph search dataset=${item} model=auto
        search=${budget} search.protocol=strict seed=${seed} n_seeds=1
        hydra.sweep.dir=results/beyond/${budget}/auto/${item} ${overrides}
      deps: &code
        - ../../conf
        - ../../src/stillgraph/data
        - ../../src/stillgraph/encoders
        - ../../src/stillgraph/evaluation
        - ../../src/stillgraph/experiments
        - ../../src/stillgraph/graph
        - ../../src/stillgraph/measures
        - ../../src/stillgraph/models
        - ../../src/stillgraph/readout
        - ../../src/stillgraph/tasks
        - ../../src/stillgraph/user_code.py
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
      deps: *code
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
      deps: *code
      outs: *ablation

  system-node:
    matrix:
      dataset: ${node_datasets}
      model: ${node_systems}
    <<: &system
      cmd: >-
        cd ../.. && pipelines/stillgraph search dataset=${item.dataset} model=${item.model}
        search=${budget} seed=${seed} measures=[convergence]
        hydra.sweep.dir=results/beyond/${budget}/systems/${item.dataset}-${item.model} ${overrides}
      deps: *code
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
      deps: *code
      outs:
        - ../../results/beyond/${budget}/profiles/${key}:
            cache: false

  report:
    cmd: >-
      cd ../.. && pipelines/stillgraph report results/beyond/${budget} --out results/beyond/report
    deps:
      - ../../results/beyond/${budget}
      - ../../src/stillgraph/report
    params:
      - budget # once a stage names a key, `dvc exp show` leaves out the file's other keys
    outs:
      - ../../results/beyond/report:
          cache: false
