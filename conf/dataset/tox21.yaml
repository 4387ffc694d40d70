# Twelve toxicity assays of molecules, with gaps (MoleculeNet, Wu et al. 2018). Needs RDKit.
name: tox21
title: Tox21
task: graph
problem: multilabel
metric: roc_auc
reader: molecules
label: [NR-AR, NR-AR-LBD, NR-AhR, NR-Aromatase, NR-ER, NR-ER-LBD, NR-PPAR-gamma, SR-ARE, SR-ATAD5, SR-HSE, SR-MMP, SR-p53]
percents: [80, 10, 10]  # of random splits
counts: {graphs: 7831}
published:
  Chemprop: {score: 85.1, source: README of Chemprop 1.7.1}
sources:
  attentivefp:
    url: https://raw.githubusercontent.com/OpenDrugAI/AttentiveFP/dda6708342ffe255ded73c459ad64214a4615542
    files:
      data/tox21.csv: 7d7e7facd853a63e79ddce4e9c3fcb7a0d83a1c300b603031c0f2c64fbe77761
