# The shipped DR-net-Mamba: the paper's networks and task, trained on two CPU cores.
# The model card lists where this departs from recipes/dr-net-mamba-paper.yaml, and why.
seed: 0
data:
  dataset: ptb-xl
  options: {sampling_rate: 500, drop_noisy: true}
  leads: [I, II, V1, V2, V3, V4, V5, V6]
  seconds: 8
  noise_level: medium
  validation_examples: 1024
  augmentation:
    speed: 0.5
    lead_mixing: 0.4
    polarity: 0.1
    noise_shape: 0.7
    field_conditions: 0.2
stages:
  - model: {model_type: ecg_unet_mamba, objective: log_mse}
    optimizer: soap
    patience: 8
    training:
      max_steps: 27000
      per_device_train_batch_size: 16
      learning_rate: 0.0018
      lr_scheduler_type: linear
      warmup_steps: 200
      weight_decay: 0.05
      eval_steps: 1000
  - model: {model_type: ecg_dr_net, objective: log_mse}
    optimizer: soap
    patience: 8
    training:
      max_steps: 15000
      per_device_train_batch_size: 8
      learning_rate: 0.001
      lr_scheduler_type: linear
      warmup_steps: 200
      weight_decay: 0.01
      eval_steps: 1000
