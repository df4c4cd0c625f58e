# Parts of training recipes, which experiments merge by name. `stage` is a recipe's one stage.
# Fields under `quick` and `full` replace those of the default budget, `short`.

# Denoising data. Every step of the short budget takes 160 s of signal.
synthetic:
  data: {dataset: synthetic, seconds: 40, validation_examples: 64}
  feature_extractor: {window_seconds: 40}
  stage: {training: {per_device_train_batch_size: 4}}
  quick: {data: {options: {records: 4}}}
ptb-xl:
  data:
    dataset: ptb-xl
    options: {sampling_rate: 500, drop_noisy: true}
    seconds: 10
    validation_examples: 256
  feature_extractor: {window_seconds: 10}
  stage: {training: {per_device_train_batch_size: 16}}
  quick: {data: {options: {limit: 32}}}
european-st-t:
  data:
    dataset: european-st-t
    options: {excerpts: true, seconds: 40}
    seconds: 40
    validation_examples: 64
  feature_extractor: {window_seconds: 40}
  stage: {training: {per_device_train_batch_size: 4}}
  quick: {data: {options: {limit: 2}}}
  full: {data: {options: {excerpts: null, paper_segments: true}}}

# A denoiser gets two runs: `first`, and then either `more` of the same or a DR-net.
denoising:
  stage:
    optimizer: soap
    training: {lr_scheduler_type: linear, weight_decay: 0.01, eval_steps: 10000}
  quick:
    data: {seconds: 2, validation_examples: 2}
    stage: {optimizer: adam, training: {per_device_train_batch_size: 2}}
  full:
    data: {validation_examples: 1024}
    stage:
      optimizer: adam
      patience: 30
      training:
        per_device_train_batch_size: 32
        lr_scheduler_type: reduce_lr_on_plateau
        lr_scheduler_kwargs: {mode: max}
        weight_decay: 0
        max_grad_norm: 0
        eval_steps: 422
        dataloader_num_workers: 4
first:
  like: denoising
  feature_extractor: {scale: iqr, drift_cutoff: 0}
  stage: {training: {max_steps: 800, learning_rate: 0.006, warmup_steps: 30}}
  quick: {stage: {training: {max_steps: 1}}}
  full: {stage: {training: {max_steps: 168800, learning_rate: 0.001, warmup_steps: 0}}}
more:
  like: denoising
  stage: {training: {max_steps: 300, learning_rate: 0.002, warmup_steps: 20}}
  quick: {stage: {training: {max_steps: 1}}}
  full: {stage: {training: {max_steps: 168800, learning_rate: 0.0001, warmup_steps: 0}}}

unet: {like: first, stage: {model: {model_type: ecg_unet}}}
unet-mamba:
  like: first
  stage: {model: {model_type: ecg_unet_mamba}}
  full:
    stage:
      training:
        learning_rate: 0.0008
        warmup_steps: 4220
        lr_scheduler_type: cosine_with_min_lr
        lr_scheduler_kwargs: {mode: null, min_lr: 0.000001}
uncompressed: {like: unet-mamba, stage: {model: {compression: false}}}
imunet: {like: first, stage: {model: {model_type: ecg_imunet}}}
dae: {like: first, stage: {model: {model_type: ecg_dae}}}
drnn: {like: first, stage: {model: {model_type: ecg_drnn}}}
dr-net:
  like: more
  stage: {model: {model_type: ecg_dr_net}, training: {learning_rate: 0.001}}
# One run, for the time of the slowest other model: DR-net-Mamba.
mecg-e:
  like: first
  data: {seconds: 5, validation_examples: 16}
  feature_extractor: {window_seconds: 5, overlap_seconds: 1}
  stage: {model: {model_type: ecg_mecg_e}}
  short: {stage: {training: {max_steps: 600, per_device_train_batch_size: 2, learning_rate: 0.003}}}
  quick: {data: {seconds: 1, validation_examples: 2}, stage: {model: {dense_layers: 1, num_blocks: 1}}}

# Classifiers of PTB-XL at 100 Hz
superclasses:
  data:
    dataset: ptb-xl
    labels:
      NORM: [superclasses/NORM]
      MI: [superclasses/MI]
      STTC: [superclasses/STTC]
      CD: [superclasses/CD]
      HYP: [superclasses/HYP]
  quick: {data: {options: {limit: 64}}}
convnet:
  like: superclasses
  task: convnet
  data: {seconds: 2.5, validation_examples: 512}
  stage:
    model: {model_type: ecg_convnet}
    optimizer: soap
    training:
      max_steps: 3000
      per_device_train_batch_size: 64
      learning_rate: 0.003
      lr_scheduler_type: linear
      warmup_steps: 50
      weight_decay: 0.05
      eval_steps: 10000
  quick:
    data: {validation_examples: 8}
    stage: {optimizer: adam, training: {max_steps: 2, per_device_train_batch_size: 8}}
  full:
    data: {validation_examples: null}
    stage:
      optimizer: adam
      training:
        max_steps: 6800 # 50 epochs
        per_device_train_batch_size: 128
        learning_rate: 0.01
        lr_scheduler_type: cosine
        warmup_steps: 2040
        weight_decay: 0.01
        eval_steps: 136
inception: {like: convnet, stage: {model: {architecture: inception}}}
resnet: {like: convnet, stage: {model: {architecture: resnet-wang}}}
