# The water solubility of molecules (Delaney 2004; MoleculeNet, Wu et al. 2018). Needs RDKit.
name: esol
title: ESOL
task: graph
problem: regression
metric: rmse
reader: molecules
label: measured log solubility in mols per litre
percents: [80, 10, 10]  # of random splits
counts: {graphs: 1128}
published:
  Chemprop: {score: 0.555, source: README of Chemprop 1.7.1}
sources:
  attentivefp:
    url: https://raw.githubusercontent.com/OpenDrugAI/AttentiveFP/dda6708342ffe255ded73c459ad64214a4615542
    files:
      data/delaney-processed.csv: 8c06a76f0c6487d29ab0f903e6a7a7139f189ab3c1178f159c8be8964602f189
