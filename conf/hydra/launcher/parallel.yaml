# A process for each core. They share the threads, and a search gives each a trial at a time.
defaults:
  - joblib
  - _self_

n_jobs: -1
