# Healthy against the rest.
classes: null
merge: binary
stages: null
