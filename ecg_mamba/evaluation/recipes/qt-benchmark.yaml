about: >-
  Single beats of the QT Database under NSTDB's baseline wander, by DeepFilter's protocol. Each of our two
  models trains on one channel of the noise, and is scored on the other.
scorer: qt
parts:
  channel-0: {data: {channel: 0}}
  channel-1: {data: {channel: 1}}
  beat:
    task: qt-beats
    data: {pace: 0.8, mixing: 0.4, polarity: 0.05, noise_shape: 0.9}
    feature_extractor: {scale: 1.0, drift_cutoff: 0}
    stage:
      model: {model_type: ecg_beat_denoiser}
      optimizer: soap
      training:
        max_steps: 9000
        learning_rate: 0.004
        lr_scheduler_type: linear
        warmup_steps: 100
        weight_decay: 0.02
        eval_steps: 3000
    quick:
      data: {options: {limit: 1}, batch_beats: 16, validation_step: 100}
      stage: {training: {max_steps: 2}}
    full: {stage: {training: {max_steps: 100000}}}
comparisons:
  QT with baseline wander:
    reference: IIR high-pass
    methods: {IIR high-pass: high-pass, Beat denoiser: [beat]}
quick: {each: {options: {limit: 2}, beats: 20}}
