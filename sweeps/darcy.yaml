# Flow through a porous square: a pressure on the left side, and a random map of permeability with 255 modes.
name: darcy
problem: darcy
data: {train_samples: 1024, validation_samples: 128, test_samples: 256}
train_resolutions: [32]
test_resolutions: [32, 64]
seeds: [0, 1, 2]
models:
  auto: {}
  gp: {}
  pod_rbf: {}
  fno2d: {training: {epochs: 60, batch_size: 32, learning_rate: 1e-2, schedule: one_cycle}}
  deeponet: {training: {epochs: 200, batch_size: 32}}
  pod_deeponet: {training: {epochs: 200}}
  transolver: {training: {epochs: 20}}
  unet: {training: {epochs: 40}}
  neuralop_fno: {training: {epochs: 15}}
  ridge: {}
  mean_field: {}
