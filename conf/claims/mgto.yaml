# Figures as the paper states them. A row applies to a run whose settings match every `when`.
paper: MGTO-CapsNet
tables:
  - metric: accuracy
    data: {ADNI: Table 2, a private hospital set: Table 3, AIBL: Table 4}
    when: {choices.model: mgto_capsnet, choices.selector: mgto, task.stages: null}
    rows:
      - {when: {choices.head: cnn}, values: [0.965, 0.9287, 0.9822]}
      - {when: {choices.head: googlenet}, values: [0.9762, 0.9366, 0.9868]}
      - {when: {choices.head: vgg16}, values: [0.9855, 0.939, 0.99]}
      - {when: {choices.head: alexnet}, values: [0.9878, 0.9455, 0.9904]}
      - {when: {choices.head: resnet50}, values: [0.9912, 0.958, 0.9966]}
      - {when: {choices.head: dbn}, values: [0.998, 0.9598, 0.9992]}
      - {when: {choices.head: capsnet}, values: [0.9988, 0.9638, 0.9994]}
  - metric: accuracy
    data: {ADNI: Table 5}
    when: {choices.model: mgto_capsnet, choices.selector: mgto, choices.head: capsnet}
    rows:
      - {when: {choices.task: ad_vs_cn}, values: [0.9976]}
      - {when: {choices.task: mci_vs_ad}, values: [0.9988]}
      - {when: {choices.task: cn_vs_mci}, values: [0.9992]}
  - metric: pixel_accuracy
    data: {ADNI: Table 1, a private hospital set: Table 1, AIBL: Table 1}
    when: {job: segment}
    rows:
      - {when: {segmenter: watershed}, values: [0.76, 0.68, 0.8]}
      - {when: {segmenter: region_growing}, values: [0.78, 0.77, 0.86]}
      - {when: {segmenter: adaptive}, values: [0.8, 0.85, 0.89]}
      - {when: {segmenter: superpixels}, values: [0.83, 0.87, 0.9]}
      - {when: {segmenter: otsu}, values: [0.9, 0.92, 0.93]}
      - {when: {segmenter: fuzzy_superpixels}, values: [0.96, 0.94, 0.98]}
  - metric: jaccard
    data: {ADNI: Table 1, a private hospital set: Table 1, AIBL: Table 1}
    when: {job: segment}
    rows:
      - {when: {segmenter: watershed}, values: [0.84, 0.7, 0.76]}
      - {when: {segmenter: region_growing}, values: [0.85, 0.75, 0.79]}
      - {when: {segmenter: adaptive}, values: [0.88, 0.78, 0.82]}
      - {when: {segmenter: superpixels}, values: [0.9, 0.86, 0.85]}
      - {when: {segmenter: otsu}, values: [0.93, 0.91, 0.89]}
      - {when: {segmenter: fuzzy_superpixels}, values: [0.97, 0.95, 0.96]}
  - metric: dice
    data: {ADNI: Table 1, a private hospital set: Table 1, AIBL: Table 1}
    when: {job: segment}
    rows:
      - {when: {segmenter: watershed}, values: [0.86, 0.76, 0.84]}
      - {when: {segmenter: region_growing}, values: [0.9, 0.82, 0.88]}
      - {when: {segmenter: adaptive}, values: [0.91, 0.88, 0.89]}
      - {when: {segmenter: superpixels}, values: [0.92, 0.89, 0.9]}
      - {when: {segmenter: otsu}, values: [0.94, 0.92, 0.91]}
      - {when: {segmenter: fuzzy_superpixels}, values: [0.98, 0.95, 0.97]}
