name: my_model
problem: poisson
data: {train_samples: 256, validation_samples: 32, test_samples: 32}
test_resolutions: [32, 64]
models:
  spreader: {type: "my_model:Spreader", rank: 24}
  mean_field: {}
