# Arafa's task.
classes: [non, mild]
merge: null
stages: null
