# Very mild or MCI against dementia.
classes: null
merge: by_stage
stages: [early, dementia]
