# The paper's lead-specific denoiser: twelve UNet-Mambas, each scaled by its own lead's IQR.
# Starting them from one shared network is ours. It has not been run in full.
data:
  dataset: ptb-xl
  options: {sampling_rate: 500, drop_noisy: true}
  seconds: 10
  noise_level: medium
feature_extractor: {scale: iqr, drift_cutoff: 0}
stages:
  - model: {model_type: ecg_unet_mamba}
    patience: 30
    training: {max_steps: 42200, learning_rate: 0.0008, warmup_steps: 4220, eval_steps: 422}
  - model: {model_type: ecg_lead_specific}
    patience: 10
    training: {max_steps: 12660, learning_rate: 0.0003, warmup_steps: 422, eval_steps: 422}
