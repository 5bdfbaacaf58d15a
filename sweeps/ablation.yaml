# What each part of the two LP-FNOs buys, on a nonlinear problem.
name: ablation
problem: poisson_boltzmann
data: {train_samples: 1024, validation_samples: 128, test_samples: 128}
train_resolutions: [32, 24+40]
test_resolutions: [32, 64, 128]
models:
  lpfno: &lpfno
    type: lpfno
    training: {epochs: 25, batch_size: 32, learning_rate: 3e-3, schedule: one_cycle}
  lpfno_no_padding: {<<: *lpfno, padding: 0}
  lpfno_coordinates: {<<: *lpfno, coordinates: true}
  lpfno_tanh: {<<: *lpfno, activation: tanh}
  lpfno_field_layer: {<<: *lpfno, field_layers: 1}
  lpfno_resampled: {<<: *lpfno, resample: true}
  modal_lpfno: {}
  modal_no_series: {type: modal_lpfno, series: false}
  modal_no_linear: {type: modal_lpfno, linear: false}
  modal_no_product: {type: modal_lpfno, product: false}
