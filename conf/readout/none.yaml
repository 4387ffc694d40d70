# For the baselines that have no ridge readout.
penalties: [1]
penalty: null
per_sample: false
