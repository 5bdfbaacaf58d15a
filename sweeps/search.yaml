# Searches each model for the settings with the lowest error at the worse of two resolutions, then trains the best.
name: search
problem: poisson_boltzmann
data: {train_samples: 512, validation_samples: 64, test_samples: 128}
train_resolutions: [32]
test_resolutions: [32, 64, 128]
training: {epochs: 40, batch_size: 32, schedule: one_cycle}
models:
  tencoder: {}
  fno2d: {}
  lpfno: {}
  modal_lpfno: {}
search:
  method: optuna
  trials: 12
  epochs: 9
  resolutions: [32, 64]
  max_parameters: 1000000
  space:
    tencoder:
      width: [8, 16, 32]
      rank: [4, 8, 16]
      training.learning_rate: &rate {low: 1e-3, high: 3e-2, log: true}
    fno2d:
      modes: [4, 8, 16]
      width: [8, 16]
      training.learning_rate: *rate
    lpfno:
      modes: [4, 8, 16]
      embedding: [16, 32, 64]
      rank: [8, 16, 32]
      training.learning_rate: *rate
    modal_lpfno:
      embedding: [32, 64, 128]
      rank: [8, 16, 32]
      training.learning_rate: *rate
