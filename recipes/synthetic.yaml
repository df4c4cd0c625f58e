# Both stages in about a minute, on synthetic ECGs and noise: a check that training works.
data:
  dataset: synthetic
  options: {records: 64, seconds: 10}
  seconds: 5
  noise_source: synthetic
  validation_examples: 64
stages:
  - model: {model_type: ecg_unet_mamba, objective: log_mse}
    optimizer: soap
    training: {max_steps: 300, per_device_train_batch_size: 8, learning_rate: 0.005, eval_steps: 100}
  - model: {model_type: ecg_dr_net, objective: log_mse}
    optimizer: soap
    training: {max_steps: 100, per_device_train_batch_size: 8, learning_rate: 0.001, eval_steps: 50}
