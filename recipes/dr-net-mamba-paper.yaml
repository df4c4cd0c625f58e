# DR-net-Mamba as the paper trains it on PTB-XL. It needs all the 500 Hz records and a GPU, and has
# not been run in full. An epoch is one lead of each of the 13,480 records: 422 steps.
data:
  dataset: ptb-xl
  options: {sampling_rate: 500, drop_noisy: true}
  seconds: 10
  noise_level: medium
  validation_examples: 1639
feature_extractor: {scale: iqr, drift_cutoff: 0}
stages:
  - model: {model_type: ecg_unet_mamba}
    patience: 30
    training:
      max_steps: 168800
      learning_rate: 0.0008
      warmup_steps: 4220
      lr_scheduler_type: cosine_with_min_lr
      lr_scheduler_kwargs: {min_lr: 0.000001}
      max_grad_norm: 0
      eval_steps: 422
      dataloader_num_workers: 4
  - model: {model_type: ecg_dr_net}
    patience: 30
    training:
      max_steps: 168800
      learning_rate: 0.001
      lr_scheduler_type: reduce_lr_on_plateau
      lr_scheduler_kwargs: {mode: max}
      max_grad_norm: 0
      eval_steps: 422
      dataloader_num_workers: 4
