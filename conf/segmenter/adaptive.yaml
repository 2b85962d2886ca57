_target_: adbench.stages.segmenters.AdaptiveThreshold
window: 35
