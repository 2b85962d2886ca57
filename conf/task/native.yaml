# The data's own classes, or those named in task.classes.
classes: null
merge: null
stages: null
