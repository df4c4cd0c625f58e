"""Shares a command's inputs among the processes that `accelerate launch` or `torchrun` started."""

import os
from collections.abc import Sequence
from typing import Any

import torch
from accelerate import PartialState
from accelerate.utils import gather_object


def is_first_process() -> bool:
    return int(os.environ.get("RANK", 0)) == 0


class Processes:
    def __init__(self, device: Any) -> None:
        device = None if device is None else torch.device(device)
        self.device, self.index, self.count = device, 0, 1
        if int(os.environ.get("WORLD_SIZE", 1)) > 1:
            cpu = device.type == "cpu" if device else not torch.accelerator.is_available()
            state = PartialState(cpu=cpu)
            self.device = torch.device("cpu") if cpu else state.device
            self.index, self.count = state.process_index, state.num_processes

    def share(self, items: Sequence[Any]) -> Sequence[Any]:
        """This process's run of `items`. In the order of the processes, the runs make the whole."""
        start, stop = (len(items) * i // self.count for i in (self.index, self.index + 1))
        return items[start:stop]

    def gather(self, value: Any) -> list[Any]:
        return gather_object([value]) if self.count > 1 else [value]
