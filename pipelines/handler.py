"""Try a saved model's Inference Endpoint handler: `python handler.py MODEL < request.json`."""

import json
import sys

from modeling_ecg_mamba import EndpointHandler  # saved beside every model, as its handler.py

if __name__ == "__main__":
    print(json.dumps(EndpointHandler(sys.argv[1])(json.load(sys.stdin))))
