# Navier–Stokes flow under a sliding lid, with the Reynolds number as a parameter.
name: cavity
problem: cavity
data: {train_samples: 512, validation_samples: 64, test_samples: 128}
train_resolutions: [32]
test_resolutions: [32, 64]
seeds: [0, 1, 2]
models:
  auto: {}
  gp: {}
  pod_rbf: {}
  lpfno: {training: {epochs: 100, batch_size: 32, learning_rate: 3e-3, schedule: one_cycle}}
  modal_lpfno: {}
  fno2d: {training: {epochs: 60, batch_size: 32, learning_rate: 1e-2, schedule: one_cycle}}
  deeponet: {training: {epochs: 300, batch_size: 32}}
  pod_deeponet: {}
  transolver: {training: {epochs: 40}}
  unet: {training: {epochs: 80}}
  neuralop_fno: {training: {epochs: 30}}
  ridge: {}
  mean_field: {}
