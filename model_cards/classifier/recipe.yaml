# The shipped classifier: the shipped encoder, fine-tuned on PTB-XL's folds 1-8 on a CPU.
task: classification
start_from: encoder
data:
  dataset: ptb-xl
  labels:
    NORM: [superclasses/NORM]
    MI: [superclasses/MI]
    STTC: [superclasses/STTC]
    CD: [superclasses/CD]
    HYP: [superclasses/HYP]
    AF: [statements/AFIB, statements/AFLT]
  auxiliary_labels: [statements]
  seconds: [2, 2, 2, 2, 2, 2, 3, 3, 5, 10]
  augmentation: {lead_subset: 0.45, lead_dropout: 0.2, filters: 0.3, noise: 0.3, gain: 0.3, gaps: 0.1}
stages:
  - optimizer: soap
    training:
      max_steps: 6000
      learning_rate: 0.003
      lr_scheduler_type: linear
      warmup_steps: 50
      weight_decay: 0.05
      eval_steps: 2000
  - optimizer: soap
    distillation: 0.5
    training:
      max_steps: 4000
      learning_rate: 0.002
      lr_scheduler_type: linear
      warmup_steps: 50
      weight_decay: 0.05
      eval_steps: 4000
