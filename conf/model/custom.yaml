# An encoder of your own with a ridge readout: `model=custom model.encoder=mine.Hops +model.hops=2`.
# Every further key is an argument of its constructor.
name: custom
encoder: ???

# If the class takes `units` and you do not set them, it is searched narrow and its best trials run
# again wide, as GESN's do on nodes and U-GCN's on graphs.
budgets:
  quick:
    n_trials: 24
    blind_trials: 14
    space: {}
    narrow_units: ${by_task:512,256}
    confirm: {best: "${by_task:2,1}", units: "${by_task:4096,1024}"}
    max_work: ${by_task:1.0e+11,2.5e+10}
  standard:
    n_trials: 60
    space: {}
    narrow_units: ${by_task:512,256}
    confirm: {best: 2, units: "${by_task:4096,2000}"}
    max_work: ${by_task:1.0e+11,4.0e+11}
  paper: {n_trials: 300, space: {}}
