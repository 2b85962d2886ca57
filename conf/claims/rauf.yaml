# Figures as the paper states them. A row applies to a run whose settings match every `when`.
paper: Rauf et al.
tables:
  - metric: accuracy
    data: {ADNI 5-class: Table 2, Kaggle 4-class: Table 4}
    when: {model.net.branches: both, choices.selector: none, choices.task: native}
    rows:
      - {when: {choices.head: nnn}, values: [0.984, 0.969]}
      - {when: {choices.head: mnn}, values: [0.856, 0.971]}
      - {when: {choices.head: swnn}, values: [0.992, 0.981]}
      - {when: {choices.head: bnn}, values: [0.991, 0.968]}
      - {when: {choices.head: tnn}, values: [0.985, 0.967]}
  - metric: accuracy
    data: {ADNI 5-class: Table 3, Kaggle 4-class: Table 5}
    when: {model.net.branches: both, choices.selector: cfo, choices.task: native}
    rows:
      - {when: {choices.head: nnn}, values: [0.995, 0.976]}
      - {when: {choices.head: mnn}, values: [0.992, 0.974]}
      - {when: {choices.head: swnn}, values: [0.995, 0.987]}
      - {when: {choices.head: bnn}, values: [0.985, 0.976]}
      - {when: {choices.head: tnn}, values: [0.973, 0.967]}
  - metric: macro_precision
    data: {ADNI 5-class: Table 6, Kaggle 4-class: Table 7}
    when: {model.net.branches: inception, choices.selector: none, choices.task: native}
    rows:
      - {when: {choices.head: nnn}, values: [0.9246, 0.916]}
      - {when: {choices.head: mnn}, values: [0.902, 0.9104]}
      - {when: {choices.head: swnn}, values: [0.952, 0.936]}
      - {when: {choices.head: bnn}, values: [0.9362, 0.925]}
      - {when: {choices.head: tnn}, values: [0.9306, 0.921]}
  - metric: macro_precision
    data: {ADNI 5-class: Table 6, Kaggle 4-class: Table 7}
    when: {model.net.branches: dense, choices.selector: none, choices.task: native}
    rows:
      - {when: {choices.head: nnn}, values: [0.935, 0.928]}
      - {when: {choices.head: mnn}, values: [0.9104, 0.923]}
      - {when: {choices.head: swnn}, values: [0.9616, 0.9476]}
      - {when: {choices.head: bnn}, values: [0.9424, 0.935]}
      - {when: {choices.head: tnn}, values: [0.9426, 0.9316]}
