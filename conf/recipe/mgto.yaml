# The paper's comparator heads bring a schedule of their own.
defaults: [general, _self_]
input_size: 224
epochs: ${oc.select:head.schedule.epochs,200}
batch_size: ${oc.select:head.schedule.batch_size,140}
lr: ${oc.select:head.schedule.lr,0.0001}
split: {folds: 5, val: 0}
demo: {epochs: 10, batch_size: 32}
