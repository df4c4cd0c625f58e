# The shipped encoder: pretrained on PTB-XL's folds 1-8 without labels, on a CPU.
task: beat-codes
data:
  dataset: ptb-xl
  seconds: [2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 4, 4, 8]
  validation_examples: 512
  augmentation: {lead_subset: 0.3, lead_dropout: 0.6, filters: 0.3, noise: 0.5, gaps: 0.1}
stages:
  - model:
      model_type: ecg_encoder
      sampling_rate: 100
      compression: true
      mark_missing: true
      hidden_size: 128
      num_hidden_layers: 6
      d_state: 8
      expand: 1
      dt_min: 0.01
      dt_max: 0.3
      output_size: 512
      bidirectional: true
      residual: true
    optimizer: soap
    training:
      max_steps: 16000
      learning_rate: 0.004
      lr_scheduler_type: linear
      warmup_steps: 100
      weight_decay: 0.05
      eval_steps: 2000
