"""What every model needs to load, train, save and publish as transformers' own models do."""

import contextlib
import os
import tempfile
from pathlib import Path
from typing import Any

from huggingface_hub import HfApi, ModelCard
from torch import nn
from transformers import PreTrainedModel
from transformers.utils import CONFIG_NAME, FEATURE_EXTRACTOR_NAME, cached_file

from .card import MARK, adopt, card_for
from .remote_code import ENTRY, PIPELINES, code_files

CARD_NAME = "README.md"
HUB_OPTIONS = ("cache_dir", "local_files_only", "proxies", "revision", "subfolder", "token")


class ECGPreTrainedModel(PreTrainedModel):
    """A loaded model keeps its checkpoint's `feature_extractor` and `card`, to save them again."""

    main_input_name = "input_values"
    accepts_loss_kwargs = False
    supports_gradient_checkpointing = True
    _keep_in_fp32_modules_strict = ["A_log"]

    task: str
    feature_extractor_class: Any
    feature_extractor: Any = None
    card: str | None = None

    def _init_weights(self, module: nn.Module) -> None:
        # Each layer's own scheme. transformers guards torch.nn.init here against loaded weights.
        if reset := getattr(module, "reset_parameters", None):
            reset()

    def get_feature_extractor(self) -> Any:
        """The checkpoint's feature extractor, or else the default one for this config."""
        return self.feature_extractor or self.feature_extractor_class()

    def auto_classes(self) -> dict[str, str]:
        """The class that each Auto class loads this checkpoint as."""
        return {"AutoModel": type(self).__name__}

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        source = pretrained_model_name_or_path
        options = {name: kwargs[name] for name in HUB_OPTIONS if kwargs.get(name) is not None}
        loaded: Any = super().from_pretrained(source, *args, **kwargs)
        model = loaded[0] if kwargs.get("output_loading_info") else loaded
        if source is not None:
            optional = options | {"_raise_exceptions_for_missing_entries": False}
            if path := cached_file(source, FEATURE_EXTRACTOR_NAME, **optional):
                model.feature_extractor = cls.feature_extractor_class.from_json_file(path)
            with contextlib.suppress(OSError):  # such as offline, with a cache that lacks it
                if path := cached_file(source, CARD_NAME, **optional):
                    model.card = adopt(Path(path).read_text("utf-8", "replace"), model)
        return loaded

    def save_pretrained(  # type: ignore[override]
        self,
        save_directory: str | os.PathLike[str],
        is_main_process: bool = True,
        push_to_hub: bool = False,
        **kwargs: Any,
    ) -> None:
        """Save the weights, preprocessing, code, pipeline, endpoint handler and card."""
        folder = Path(save_directory)
        pushing = ("repo_id", "token", "private", "commit_message", "create_pr")
        hub = {name: kwargs.pop(name) for name in pushing if name in kwargs}
        if folder.is_file():
            raise NotADirectoryError(f"{folder} is a file: name a folder.")
        files = code_files(folder)
        super().save_pretrained(folder, is_main_process, **kwargs)
        if not self.should_save_on_this_rank(is_main_process):
            return
        if not getattr(self, "_hf_peft_config_loaded", False):  # which saves the adapter alone
            self._save_companions(folder, files)
        if push_to_hub:
            self.push_to_hub(hub.pop("repo_id", folder.name), **hub)

    def _save_companions(self, folder: Path, files: dict[str, bytes]) -> None:
        for name in sorted(files, key=lambda name: name != f"{ENTRY}.py"):  # it marks the folder
            (folder / name).write_bytes(files[name])
        config, (pipeline, auto_class) = self.config, PIPELINES[self.task]
        classes = {"AutoConfig": type(config).__name__, **self.auto_classes()}
        config.auto_map = {auto: f"{ENTRY}.{name}" for auto, name in classes.items()}
        config.custom_pipelines = {self.task: {"impl": f"{ENTRY}.{pipeline}", "pt": [auto_class]}}
        config.to_json_file(folder / CONFIG_NAME)
        del config.custom_pipelines  # or a pipeline of this very object would ask for trust
        if not (folder / FEATURE_EXTRACTOR_NAME).exists():  # the user may have saved another
            self.get_feature_extractor().to_json_file(folder / FEATURE_EXTRACTOR_NAME)
        card = folder / CARD_NAME
        if not card.exists() or MARK.encode() in card.read_bytes():
            card.write_text(card_for(self, "."), "utf-8")

    def push_to_hub(
        self,
        repo_id: str,
        *,
        private: bool | None = None,
        token: bool | str | None = None,
        revision: str | None = None,
        create_pr: bool = False,
        commit_message: str | None = None,
        commit_description: str | None = None,
        tags: list[str] | None = None,
        **saving: Any,
    ) -> Any:
        """Upload all that `save_pretrained` writes, in one commit, from a fresh folder."""
        api = HfApi(token=token)
        repo_id = api.create_repo(repo_id, private=private, exist_ok=True).repo_id
        if revision and not revision.startswith("refs/pr"):
            api.create_branch(repo_id, branch=revision, exist_ok=True)
        with tempfile.TemporaryDirectory() as folder:
            self.save_pretrained(folder, **saving)
            card = ModelCard(card_for(self, repo_id))
            card.data["tags"] = list(dict.fromkeys([*card.data.get("tags", []), *(tags or [])]))
            card.save(Path(folder, CARD_NAME))
            return api.upload_folder(
                repo_id=repo_id,
                folder_path=folder,
                revision=revision,
                create_pr=create_pr,
                commit_message=commit_message or "Upload model",
                commit_description=commit_description,
            )
