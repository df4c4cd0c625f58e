"""What every model needs to behave under transformers' loading and training."""

from torch import nn
from transformers import PreTrainedModel


class ECGPreTrainedModel(PreTrainedModel):
    main_input_name = "input_values"
    accepts_loss_kwargs = False
    _keep_in_fp32_modules_strict = ["A_log"]

    def _init_weights(self, module: nn.Module) -> None:
        # Each layer's own scheme. transformers guards torch.nn.init here against loaded weights.
        if reset := getattr(module, "reset_parameters", None):
            reset()
