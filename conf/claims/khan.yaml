# Figures as the paper states them. A row applies to a run whose settings match every `when`.
paper: Khan et al.
tables:
  - metric: accuracy
    data: {ADNI slices: Table 3}
    when: {choices.model: frcnn, choices.task: native}
    rows:
      - {when: {choices.optimizer: sgd, choices.search: none}, values: [0.55]}
      - {when: {choices.optimizer: gfsgd, optimizer.alpha: 0.8}, values: [0.51]}
      - {when: {choices.optimizer: gfsgd, optimizer.alpha: 0.9}, values: [0.58]}
      - {when: {choices.optimizer: gfsgd, optimizer.alpha: 1.0}, values: [0.81]}
      - {when: {choices.optimizer: gfsgd, optimizer.alpha: 1.1}, values: [0.95]}
      - {when: {choices.optimizer: gfsgd, optimizer.alpha: 1.2}, values: [0.94]}
      - {when: {choices.optimizer: gfsgd, optimizer.alpha: 1.3}, values: [0.97]}
      - {when: {choices.optimizer: gfsgd, optimizer.alpha: 1.4}, values: [0.98]}
      - {when: {choices.optimizer: gfsgd, optimizer.alpha: 1.5}, values: [0.99]}
      - {when: {choices.optimizer: gfsgd, optimizer.alpha: 1.6}, values: [0.91]}
