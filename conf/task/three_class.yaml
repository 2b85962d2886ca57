# Healthy; very mild or MCI; dementia.
classes: null
merge: three_class
stages: null
