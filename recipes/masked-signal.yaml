# The paper's masked signal modelling on the shipped encoder's network, to compare the objectives.
task: masked-signal
data:
  dataset: ptb-xl
  seconds: 4  # the encoder sees half
  validation_examples: 256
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
      max_steps: 3000
      learning_rate: 0.004
      lr_scheduler_type: linear
      warmup_steps: 100
      weight_decay: 0.05
      eval_steps: 1000
