# Figures as the paper states them. A row applies to a run whose settings match every `when`.
paper: Ullah and Jamjoom
tables:
  - metric: accuracy
    data: {Kaggle 4-class: section 5}
    when: {choices.model: cnn3, choices.task: native}
    rows:
      - {values: [0.9938]}
