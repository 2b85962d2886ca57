# LIME as in docs/papers/khan.md. The papers give no numbers for the rest.
defaults: [default, _self_]
fixed:
  cases: 32
  lime_samples: 1000
  lime_segments: 50
  occlusion_grid: 15
  gradient_steps: 50
  curve_steps: 20
  randomised_cases: 16
