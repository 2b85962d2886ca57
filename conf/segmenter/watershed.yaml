_target_: adbench.stages.segmenters.Watershed
dark: 0.2
bright: 0.6
