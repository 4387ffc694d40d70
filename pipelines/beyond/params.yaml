# What `make beyond` runs. conf/ says how.
budget: standard
seed: 0
overrides: "" # further Hydra overrides for every command

node_datasets:
  [actor, wisconsin, squirrel, chameleon, cora, citeseer, pubmed, squirrel_filtered, chameleon_filtered]
graph_datasets: [enzymes, dd, nci1]
node_systems: [deep_gesn, gcn_rw]
graph_systems: [pooled_gesn, fdgnn, ring_reservoir, mrgnn]

# The parts of auto that the ablation leaves out, one at a time, and on how many splits.
node_ablation: dataset.n_splits=5 model.without=features,diffusion,hops,degrees,reservoirs,kernels,mixing,prior_shift
graph_ablation: dataset.n_splits=5 model.without=features,subtrees,convolutions,reservoirs,kernels,mixing,prior_shift

profiles:
  cora: dataset=cora model.units=256 model.radius=0.9,8,50
  chameleon: dataset=chameleon model.units=256 model.input_scale=0.01 model.radius=0.9,8,50
  enzymes: dataset=enzymes model=ugcn model.units=256 model.layers=16 model.gain=1,3,10
