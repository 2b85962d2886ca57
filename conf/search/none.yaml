# No search. A sweep may set these for those of its jobs that have one.
trials: null
epochs: null
