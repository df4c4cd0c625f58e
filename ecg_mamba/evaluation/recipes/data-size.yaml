about: UNet and UNet-Mamba on a share of PTB-XL's training patients, for the same number of steps.
scorer: denoising
parts:
  sixteenth: {data: {share: 0.0625}}
  quarter: {data: {share: 0.25}}
comparisons:
  PTB-XL:
    parts: ptb-xl
    segments: 726
    axis: Share of the training patients
    reference: UNet
    points:
      1/16:
        methods:
          UNet: [unet sixteenth, more sixteenth]
          UNet-Mamba: [unet-mamba sixteenth, more sixteenth]
      1/4:
        methods:
          UNet: [unet quarter, more quarter]
          UNet-Mamba: [unet-mamba quarter, more quarter]
      all:
        methods: {UNet: [unet, more], UNet-Mamba: [unet-mamba, more]}
quick: {each: {segments: 2}}
full: {each: {segments: null}}
