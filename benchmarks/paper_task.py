"""Compares finished runs on the paper's protocol, with medium noise."""

from pathlib import Path

from denoising_peers import leads_alone
from denoising_quality import protocol_pairs, summary
from scoring import report, scoring_parser

import ecg_mamba
from ecg_mamba.metrics import snr
from ecg_mamba.noise import Noise


def main():
    parser = scoring_parser(__doc__, "ptb-xl and nstdb")
    parser.add_argument("runs", nargs="+", type=Path, help="output folders of `ecg-mamba train`")
    options = parser.parse_args()
    rows = ecg_mamba.load_dataset(
        "ptb-xl", options.split, data_dir=options.data_dir, sampling_rate=500, drop_noisy=True
    )
    noise, results = Noise.from_nstdb(options.data_dir, options.split), {}
    noisy, clean = map(list, zip(*protocol_pairs(rows, noise, "medium"), strict=True))
    for run in options.runs:
        denoiser = ecg_mamba.pipeline("ecg-denoising", run / "model")
        methods = {"together": denoiser}
        if "window_ids" in denoiser.feature_extractor.model_input_names:
            methods["alone"] = leads_alone(denoiser)
        results[denoiser.model.config.model_type] = {
            name: summary(
                [snr(x, y["signal"]) for x, y in zip(clean, denoise(noisy), strict=True)],
                list(rows["patient_id"]),
            )
            for name, denoise in methods.items()
        }
    report(results, options.output)


if __name__ == "__main__":
    main()
