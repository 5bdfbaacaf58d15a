# A small version of table1: a few minutes on a laptop.
name: quick
problem: poisson
data: {train_samples: 512, validation_samples: 64, test_samples: 64}
train_resolutions: [32]
test_resolutions: [32, 64, 128]
models:
  tencoder: {training: {epochs: 40, learning_rate: 5e-3, schedule: one_cycle}}
  fno2d: {training: {epochs: 20, batch_size: 16, learning_rate: 5e-3, schedule: one_cycle}}
  lpfno: {training: {epochs: 30, batch_size: 32, learning_rate: 3e-3, schedule: one_cycle}}
  # Additions to the paper's three
  modal_lpfno: {}
  ridge: {}
  mean_field: {}
