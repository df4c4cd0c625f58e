"""Quick access to a dataset's records, one at a time."""

from typing import Any


class Rows:
    """Straight from Arrow's buffers: `datasets` takes longer to format a row than to augment it."""

    def __init__(self, dataset: Any) -> None:
        self.table = dataset.select_columns(["signal", "sampling_rate", "leads"]).with_format(
            "arrow"
        )

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, index: int) -> Any:
        row = self.table[index]
        leads = row["signal"][0].values
        signal = leads.flatten().to_numpy().reshape(len(leads), -1).copy()
        return {"signal": signal} | {key: row[key][0].as_py() for key in ("sampling_rate", "leads")}
