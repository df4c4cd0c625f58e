# The token-free encoder as the paper pretrains it: its preset, on all of MIMIC-IV-ECG. It needs a
# GPU, and has not been run in full. The optimiser and the length, ten epochs, are ours.
task: masked-signal
data:
  dataset: mimic-iv-ecg
  seconds: 10
  validation_examples: 2048
stages:
  - model: {model_type: ecg_encoder}
    training:
      max_steps: 225000
      learning_rate: 0.0005
      lr_scheduler_type: cosine
      warmup_steps: 5000
      weight_decay: 0.05
      eval_steps: 5000
      dataloader_num_workers: 8
