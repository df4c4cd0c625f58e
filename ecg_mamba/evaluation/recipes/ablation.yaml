about: What Mamba, compression and DR-net each add to a UNet, under medium noise.
scorer: denoising
comparisons:
  European ST-T:
    parts: european-st-t
    segments: 192
    reference: UNet
    methods:
      UNet: [unet, more]
      Mamba: [uncompressed, more]
      Mamba, compression: [unet-mamba, more]
      DR-net: [unet, dr-net]
      Mamba, DR-net: [uncompressed, dr-net]
      Mamba, compression, DR-net: [unet-mamba, dr-net]
quick: {each: {segments: 2}}
full: {each: {segments: null}}
