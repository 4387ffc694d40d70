# One job after another, in this process: the default.
defaults:
  - basic
