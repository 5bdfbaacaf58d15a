# The stress in a plate with a stiff fibre, from the numbers of samples for which de Hoop et al. give errors.
name: fibre_plate
problem: fibre_plate
data: {train_samples: [156, 312, 625, 1250], validation_samples: 128, test_samples: 1024}
seeds: [0, 1, 2]
models:
  auto: {}
  gp: {}
  pod_rbf: {}
  deeponet: {training: {epochs: 200, batch_size: 32}}
  pod_deeponet: {training: {epochs: 200}}
  transolver: {training: {epochs: 30}}
  ridge: {}
  mean_field: {}
