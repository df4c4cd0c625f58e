about: Output against input SNR on PTB-XL, for each kind of noise alone and for all in the paper's mix.
scorer: denoising
each:
  parts: ptb-xl
  segments: 96
  axis: Input SNR, dB
  reference: UNet
  methods:
    Butterworth: butterworth
    UNet: [unet, more]
    UNet-Mamba: [unet-mamba, more]
    DR-net-Mamba: [unet-mamba, dr-net]
    Shipped dr-net-mamba: dr-net-mamba
    Shipped denoiser: denoiser
comparisons:
  Baseline wander:
    points:
      -6: {noise: {wander: -6}}
      0: {noise: {wander: 0}}
      6: {noise: {wander: 6}}
      12: {noise: {wander: 12}}
      18: {noise: {wander: 18}}
  Muscle noise:
    points:
      -6: {noise: {muscle: -6}}
      0: {noise: {muscle: 0}}
      6: {noise: {muscle: 6}}
      12: {noise: {muscle: 12}}
      18: {noise: {muscle: 18}}
  Electrode motion:
    points:
      -6: {noise: {motion: -6}}
      0: {noise: {motion: 0}}
      6: {noise: {motion: 6}}
      12: {noise: {motion: 12}}
      18: {noise: {motion: 18}}
  White noise:
    points:
      -6: {noise: {white: -6}}
      0: {noise: {white: 0}}
      6: {noise: {white: 6}}
      12: {noise: {white: 12}}
      18: {noise: {white: 18}}
  All four:
    points:
      -6: {noise: {wander: -4.5, muscle: 0.5, motion: 5.5, white: 15.5}}
      0: {noise: {wander: 1.5, muscle: 6.5, motion: 11.5, white: 21.5}}
      6: {noise: {wander: 7.5, muscle: 12.5, motion: 17.5, white: 27.5}}
      12: {noise: {wander: 13.5, muscle: 18.5, motion: 23.5, white: 33.5}}
      18: {noise: {wander: 19.5, muscle: 24.5, motion: 29.5, white: 39.5}}
quick: {each: {segments: 2}}
full: {each: {segments: null}}
