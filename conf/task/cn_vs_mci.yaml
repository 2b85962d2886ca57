# Healthy against very mild or MCI.
classes: null
merge: by_stage
stages: [healthy, early]
