about: The paper's denoisers and its baselines under medium noise, beside filters and the shipped models.
scorer: denoising
each:
  reference: DR-net-Mamba
  methods:
    Input: unchanged
    Butterworth: butterworth
    Wavelet shrinkage: wavelet
    NeuroKit2: neurokit2
    NeuroKit2, biosppy: neurokit2-biosppy
    DRNN: [drnn, more]
    DAE: [dae, more]
    MECG-E: [mecg-e]
    UNet: [unet, more]
    IMUNet: [imunet, more]
    UNet-Mamba: [unet-mamba, more]
    DR-net-UNet: [unet, dr-net]
    DR-net-IMUNet: [imunet, dr-net]
    DR-net-Mamba: [unet-mamba, dr-net]
    Shipped dr-net-mamba: dr-net-mamba
    Shipped denoiser: denoiser
comparisons:
  Synthetic: {parts: synthetic, segments: 128}
  PTB-XL: {parts: ptb-xl, segments: 726}
  European ST-T: {parts: european-st-t, segments: 192}
quick:
  each: {segments: 2}
  comparisons:
    PTB-XL: &few
      methods:
        DRNN: null
        DAE: null
        MECG-E: null
        UNet: null
        IMUNet: null
        UNet-Mamba: null
        DR-net-UNet: null
        DR-net-IMUNet: null
    European ST-T: *few
full: {each: {segments: null}}
