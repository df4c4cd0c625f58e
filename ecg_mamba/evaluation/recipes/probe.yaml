about: >-
  A linear probe of the shipped encoder, which takes any length in one pass, beside a ResNet1D-Wang
  trained at 10 s, which pads with zeros or averages sliding windows.
scorer: probe
parts:
  probe: {like: superclasses, task: probe, start_from: encoder}
  fixed:
    data: {seconds: 10}
    stage: {model: {window_seconds: 10, window_pooling: mean}}
    short: {stage: {training: {max_steps: 1200, per_device_train_batch_size: 32}}}
each:
  axis: Length, s
  usual_seconds: 10
  reference: Fixed length
  classifiers: {Encoder probe: [probe], Fixed length: [resnet fixed]}
comparisons:
  PTB-XL: {dataset: ptb-xl, seconds: [2, 5, 10]}
  30 minutes: {dataset: incart, seconds: [10, 1800], stand_in_records: 40}
quick:
  each: {options: {limit: 16}}
  comparisons: {30 minutes: {seconds: [10, 60], stand_in_records: 8}}
