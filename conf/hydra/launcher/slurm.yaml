# A Slurm job for each trial or run. The nodes must see this folder and this Python.
defaults:
  - submitit_slurm
  - _self_

name: stillgraph
array_parallelism: 16  # jobs at once, and so the trials that a search samples at once
cpus_per_task: 2
timeout_min: 240
max_num_timeout: 3  # requeue a job this often when its time runs out
