# What `make beyond` runs. conf/ says how.
budget: standard
protocol: strict # or shared, under which a split's test labels help to choose its model
seed: 0
overrides: "" # further Hydra overrides for every command

node_datasets:
  [actor, wisconsin, squirrel, chameleon, cora, citeseer, pubmed, squirrel_filtered, chameleon_filtered]
graph_datasets: [enzymes, dd, nci1]
node_systems: [deep_gesn, gcn_rw]
graph_systems: [pooled_gesn, fdgnn, ring_reservoir, mrgnn]

# The parts of auto that the ablation leaves out, one at a time, and on how many splits. The datasets
# whose splits cost the most take the fewest.
node_ablation:
  parts: features,diffusion,hops,positions,reservoirs,kernels,labels,aggregates,stacking
  splits:
    actor: 2
    wisconsin: 5
    squirrel: 2
    chameleon: 5
    cora: 5
    citeseer: 5
    pubmed: 2
    squirrel_filtered: 5
    chameleon_filtered: 5
graph_ablation:
  parts: features,subtrees,convolutions,reservoirs,kernels,mixing,prior_shift
  splits: {enzymes: 5, dd: 5, nci1: 2}

profiles:
  cora: dataset=cora model.units=256 model.radius=0.9,8,50
  chameleon: dataset=chameleon model.units=256 model.input_scale=0.01 model.radius=0.9,8,50
  enzymes: dataset=enzymes model=ugcn model.units=256 model.layers=16 model.gain=1,3,10
