# Nonlinear conduction on triangle meshes that are not nested: two boundary inputs, a heat source and two parameters.
name: heated_block
problem: heated_block
data: {train_samples: 512, validation_samples: 64, test_samples: 128}
train_resolutions: [32]
test_resolutions: [32, 64]
seeds: [0, 1, 2]
models:
  auto: {}
  gp: {}
  pod_rbf: {}
  deeponet: {training: {epochs: 300, batch_size: 32}}
  pod_deeponet: {}
  transolver: {training: {epochs: 40}}
  ridge: {}
  mean_field: {}
