# A nonlinear equation, where ridge regression is no longer exact.
name: nonlinear
problem: poisson_boltzmann
train_resolutions: [32]
test_resolutions: [32, 64, 128]
models:
  lpfno: {}
  modal_lpfno: {}
  deeponet: {}
  ridge: {}
  mean_field: {}
