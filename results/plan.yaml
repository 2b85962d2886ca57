# Every published run. Its settings are its row's, then its column's, then those under `shortened`,
# which fit the papers' schedules to the time that there was. `--full` leaves those out.
columns:  # of each row that has a title
  binary: task=binary
  paper: protocol=paper
  shuffled: protocol=paper protocol.shuffle_labels=true
  four_class: ""

rows:
  majority:
    title: "Baseline: `majority`"
    settings: model=majority
  nearest_neighbour:
    title: "Baseline: `nearest_neighbour`"
    settings: model=nearest_neighbour
  linear:
    title: "Baseline: `linear`"
    rival: "`linear`"
    settings: model=linear
    columns: &five_splits
      binary_1: task=binary split_seed=1
      binary_2: task=binary split_seed=2
      binary_3: task=binary split_seed=3
      binary_4: task=binary split_seed=4

  arafa_cnn:
    title: "Arafa: `arafa_cnn`"
    settings: model=arafa_cnn
    columns: &mild_vs_non
      paper: protocol=paper task=mild_vs_non
      shuffled: protocol=paper task=mild_vs_non protocol.shuffle_labels=true
  vgg16:
    title: "Arafa: `vgg16`"
    settings: model=vgg16
    columns: *mild_vs_non
    shortened:
      paper: trainer.max_epochs=50
      shuffled: trainer.max_epochs=50
      binary: augment=none trainer.max_epochs=5
      four_class: augment=none trainer.max_epochs=5
  cnn3:
    title: "Ullah: `cnn3`"
    settings: model=cnn3
    columns:
      binary: task=binary speed.compile=true
      four_class: speed.compile=true
  frcnn:
    title: "Khan: `frcnn`"
    settings: model=frcnn
    shortened:
      binary: input_size=32 trainer.max_epochs=3
      four_class: input_size=32 trainer.max_epochs=3
  denseinceps115_cfo:
    title: "Rauf: `denseinceps115_cfo`"
    settings: model=denseinceps115_cfo
    shortened:
      shuffled: input_size=32 trainer.max_epochs=30
      binary: input_size=32 trainer.max_epochs=1
      four_class: input_size=32 trainer.max_epochs=1
  mgto_capsnet:
    title: "MGTO: `mgto_capsnet`"
    settings: model=mgto_capsnet
    columns:
      paper: protocol=paper task=three_class
      shuffled: protocol=paper task=three_class protocol.shuffle_labels=true
    shortened: &small_mgto
      all: input_size=112 trainer.max_epochs=20

  resnet18:
    rival: Fine-tuned ResNet-18
    # timm's a1 weights barely move at the usual fine-tuning rate.
    settings: model=timm optimizer.lr=0.001
    shortened:
      all: input_size=112 trainer.max_epochs=4 trainer.limit_train_batches=40
    columns: &by_subject
      binary: task=binary
      <<: *five_splits
  reference:
    title: "Ours: `reference`"
    settings: model=reference
    columns:
      <<: *five_splits
      chance: task=binary protocol.shuffle_labels=true

  # These were fixed before they saw the people, and run once.
  cnn3d:
    rival: "`cnn3d`"
    settings: model=cnn3d
    columns: *by_subject
  attention:
    rival: "`cnn3 pooling=attention`, stopped early"
    settings: model=cnn3 pooling=attention protocol.patience=20
    columns:
      <<: *by_subject
      binary: task=binary speed.compile=true
  probe:
    rival: "`probe`"
    settings: model=probe
    columns: *by_subject

  no_selection:
    settings: model=mgto_capsnet selector=none
    columns:
      paper: protocol=paper task=three_class
      binary: task=binary
    shortened: *small_mgto
  alpha:
    settings: model=frcnn protocol=paper
    columns:
      sgd: optimizer=sgd
      tuned_sgd: optimizer=sgd search=rate
      "0.8": optimizer.alpha=0.8
      "0.9": optimizer.alpha=0.9
      "1.0": optimizer.alpha=1.0
      "1.1": optimizer.alpha=1.1
      "1.2": optimizer.alpha=1.2
      "1.3": optimizer.alpha=1.3
      "1.4": optimizer.alpha=1.4
      "1.5": optimizer.alpha=1.5
      "1.6": optimizer.alpha=1.6
    shortened:
      all: input_size=32 trainer.max_epochs=5
      tuned_sgd: search.trials=6 search.epochs=1

  ixi_age:
    settings: data.skip=[unlabelled] task.positive=older
    columns:
      linear: model=linear
      arafa_cnn: model=arafa_cnn
      vgg16: model=vgg16
      cnn3: model=cnn3
      frcnn: model=frcnn
      denseinceps115_cfo: model=denseinceps115_cfo
      mgto_capsnet: model=mgto_capsnet
      attention: model=cnn3 pooling=attention
      hippocampus: model=cnn3d region=hippocampus input_size=48
      cnn3d: model=cnn3d
      probe: model=probe
      reference: model=reference
      chance: model=reference protocol.shuffle_labels=true
    shortened:
      vgg16: augment=none trainer.max_epochs=5
      cnn3: input_size=64 trainer.max_epochs=10
      frcnn: input_size=32 trainer.max_epochs=3
      denseinceps115_cfo: input_size=32 trainer.max_epochs=1
      mgto_capsnet: input_size=112 trainer.max_epochs=20
      attention: input_size=64 trainer.max_epochs=20
