# Dementia against healthy.
classes: null
merge: by_stage
stages: [healthy, dementia]
