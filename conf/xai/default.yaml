_target_: adbench.explain.effort.Explaining
methods: [lime, grad_cam, integrated_gradients, occlusion]
seconds: 60  # on 2 cores, estimated from the model's operations; it chooses the numbers below
fixed:  # a number here wins
  cases: null
  lime_samples: null
  lime_segments: null
  occlusion_grid: null  # windows along each side
  gradient_steps: null
  curve_steps: null
  randomised_cases: null
