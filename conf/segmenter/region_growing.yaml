_target_: adbench.stages.segmenters.RegionGrowing
tolerance: 0.4
