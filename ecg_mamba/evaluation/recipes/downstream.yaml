about: >-
  How noise and denoising change a diagnosis on PTB-XL at 100 Hz. In the paper's protocol, the ECG in
  every condition has passed the 1-45 Hz filter once, before the noise. As recorded, it has not.
scorer: downstream
parts:
  protocol: {data: {band_pass: true, auxiliary_labels: [diagnostic]}}
  noisy: {data: {noise_level: strong}}
  lead-specific:
    like: more
    feature_extractor: {scale: iqr}
    stage: {model: {model_type: ecg_lead_specific}}
    short: {data: {validation_examples: 64}, stage: {training: {max_steps: 100, learning_rate: 0.001}}}
each:
  band_pass: false
  classifiers: {Shipped classifier: classifier}
  methods: {Shipped denoiser: denoiser}
comparisons:
  The paper's protocol:
    band_pass: true
    noise: strong
    parts: ptb-xl
    classifiers:
      Shipped classifier: null
      Inception1D: [inception protocol]
      ResNet1D-Wang: [resnet protocol]
      ResNet1D-Wang trained on noise: [resnet protocol noisy]
    methods:
      Butterworth: butterworth
      UNet: [unet, more]
      UNet-Mamba: [unet-mamba, more]
      Lead-specific: [unet-mamba, lead-specific]
      DR-net-Mamba: [unet-mamba, dr-net]
  As recorded: {}
  As recorded, with light noise: {noise: light}
  As recorded, with strong noise: {noise: strong}
quick:
  each: {options: {limit: 6}}
  comparisons:
    The paper's protocol: {methods: {UNet-Mamba: null, Lead-specific: null, DR-net-Mamba: null}}
    As recorded, with light noise: null
