# Figures as the paper states them. A row applies to a run whose settings match every `when`.
paper: Arafa et al.
tables:
  - metric: accuracy
    data: {"Kaggle, mild against non-demented": "Table 6, best average of its grid"}
    when: {choices.model: arafa_cnn, choices.task: mild_vs_non, recipe.split.test: 0.2}
    rows:
      - {when: {model.net.dropout: 0}, values: [0.9998]}
      - {when: {model.net.dropout: 0.2}, values: [0.9984]}
      - {when: {model.net.dropout: 0.5}, values: [0.9981]}
  - metric: accuracy
    data: {"Kaggle, mild against non-demented": "Table 8, best average of its grid"}
    when: {choices.model: arafa_cnn, choices.task: mild_vs_non, recipe.split.test: 0.3}
    rows:
      - {when: {model.net.dropout: 0}, values: [0.9979]}
      - {when: {model.net.dropout: 0.2}, values: [0.999]}
      - {when: {model.net.dropout: 0.5}, values: [0.9953]}
  - metric: accuracy
    data: {"Kaggle, mild against non-demented": Table 10}
    when: {choices.model: vgg16, choices.task: mild_vs_non}
    rows:
      - {when: {choices.optimizer: adam}, values: [0.9325]}
      - {when: {choices.optimizer: rmsprop}, values: [0.9287]}
