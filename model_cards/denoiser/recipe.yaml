# The shipped default denoiser, trained on one CPU core.
task: guided-denoising
seed: 0
data:
  batch_seconds: 320
  events: 0.5
  validation_batches: 96
  sources:
    - dataset: ptb-xl
      options: {sampling_rate: 500, drop_noisy: true}
      share: 0.5
      boost: &rare
        statements/AFIB: 3
        statements/AFLT: 4
        statements/PVC: 3
        statements/PAC: 2
        statements/PACE: 3
    - dataset: ptb-xl
      options: {sampling_rate: 100, drop_noisy: true}
      share: 0.35
      boost: *rare
    - dataset: qt
      options: {seconds: 30}
      share: 0.15
      calmest: 0.7
stages:
  - model: {model_type: ecg_guided_denoiser, erasure_weight: 2.0}
    optimizer: soap
    training:
      max_steps: 40000
      learning_rate: 0.003
      lr_scheduler_type: linear
      warmup_steps: 200
      weight_decay: 0.02
      eval_steps: 2000
  - optimizer: soap
    training:
      max_steps: 1500
      learning_rate: 0.0003
      lr_scheduler_type: linear
      warmup_steps: 60
      weight_decay: 0.02
      eval_steps: 1500
  - optimizer: soap
    training:
      max_steps: 5000
      learning_rate: 0.001
      lr_scheduler_type: linear
      warmup_steps: 60
      weight_decay: 0.02
      eval_steps: 5000
