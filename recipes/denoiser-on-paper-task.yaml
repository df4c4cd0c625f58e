# The default denoiser's design on the paper's task: the 1-45 Hz target and medium noise alone.
# It takes as long as dr-net-mamba-equal-time.yaml, on the same records.
task: guided-denoising
seed: 0
feature_extractor: {band: [0.3, 150]}
data:
  protocol: true
  batch_seconds: 160
  sources:
    - dataset: ptb-xl
      options: {sampling_rate: 500, drop_noisy: true}
stages:
  - model: {model_type: ecg_guided_denoiser}
    optimizer: soap
    training:
      max_steps: 14000
      learning_rate: 0.004
      lr_scheduler_type: linear
      warmup_steps: 100
      weight_decay: 0.02
      eval_steps: 3500
