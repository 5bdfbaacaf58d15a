# Advection bends the field, so decaying sine waves, which suit diffusion, are the wrong prior.
name: advection
problem: advection_diffusion
train_resolutions: [32]
test_resolutions: [32, 64, 128]
models:
  lpfno: {}
  modal_lpfno: {}
  deeponet: {}
  ridge: {}
  mean_field: {}
