# The graph ring reservoir: FDGNN with a ring in each layer.
defaults:
  - fdgnn
  - _self_

name: ring_reservoir
reservoir: ring
