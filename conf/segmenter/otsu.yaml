_target_: adbench.stages.segmenters.Otsu
