# DR-net-Mamba with the settings of its shipped recipe, for as long as denoiser-on-paper-task.yaml
# takes: about 20 minutes on one Zen 5 core.
seed: 0
data:
  dataset: ptb-xl
  options: {sampling_rate: 500, drop_noisy: true}
  leads: [I, II, V1, V2, V3, V4, V5, V6]
  seconds: 8
  noise_level: medium
  validation_examples: 256
  augmentation: {speed: 0.5, lead_mixing: 0.4, polarity: 0.1, noise_shape: 0.7}
stages:
  - model: {model_type: ecg_unet_mamba, objective: log_mse}
    optimizer: soap
    training:
      max_steps: 3400
      per_device_train_batch_size: 16
      learning_rate: 0.003
      lr_scheduler_type: linear
      warmup_steps: 100
      weight_decay: 0.05
      eval_steps: 1700
  - model: {model_type: ecg_dr_net, objective: log_mse}
    optimizer: soap
    training:
      max_steps: 1000
      per_device_train_batch_size: 8
      learning_rate: 0.001
      lr_scheduler_type: linear
      warmup_steps: 50
      weight_decay: 0.01
      eval_steps: 1000
