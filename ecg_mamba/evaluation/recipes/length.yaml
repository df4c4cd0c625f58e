about: >-
  UNet and UNet-Mamba without compression, trained at 5, 10, 20 and 40 s in turn, on the same amount of
  signal at each. All lengths are cut from the same noisy segments, and scored over their 40 s.
scorer: denoising
parts:
  step:
    stage: {training: {max_steps: 275}}
    quick: {stage: {training: {max_steps: 1, per_device_train_batch_size: 1}}}
    full: {stage: {training: {max_steps: 42200}}}
  5s:
    like: step
    data: {seconds: 5}
    feature_extractor: {window_seconds: 5}
    short: {stage: {training: {per_device_train_batch_size: 32}}}
    full: {stage: {training: {per_device_train_batch_size: 256}}}
  10s:
    like: step
    data: {seconds: 10}
    feature_extractor: {window_seconds: 10}
    short: {stage: {training: {per_device_train_batch_size: 16}}}
    full: {stage: {training: {per_device_train_batch_size: 128}}}
  20s:
    like: step
    data: {seconds: 20}
    feature_extractor: {window_seconds: 20}
    short: {stage: {training: {per_device_train_batch_size: 8}}}
    full: {stage: {training: {per_device_train_batch_size: 64}}}
  40s: {like: step, data: {seconds: 40}}
each:
  segments: 192
  axis: Length, s
  reference: UNet
  points:
    5:
      seconds: 5
      methods: {UNet: [unet 5s], UNet-Mamba: [uncompressed 5s]}
    10:
      seconds: 10
      methods: {UNet: [unet 5s, more 10s], UNet-Mamba: [uncompressed 5s, more 10s]}
    20:
      seconds: 20
      methods:
        UNet: [unet 5s, more 10s, more 20s]
        UNet-Mamba: [uncompressed 5s, more 10s, more 20s]
    40:
      methods:
        UNet: [unet 5s, more 10s, more 20s, more 40s]
        UNet-Mamba: [uncompressed 5s, more 10s, more 20s, more 40s]
comparisons:
  Synthetic: {parts: synthetic}
  European ST-T: {parts: european-st-t}
quick: {each: {segments: 2}}
full: {each: {segments: null}}
