"""Turns text into vectors. Nothing here knows of Django, and heavy libraries load on first use."""

import os
import sys

# These libraries report usage unless told not to, some of them as they are imported.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

# transformers downloads and runs kernels from the Hub by default.
os.environ["USE_HUB_KERNELS"] = "NO"
# That setting does not cover kernels that a model's config asks for. They need this package,
# and None makes it look uninstalled.
sys.modules["kernels"] = None  # type: ignore[assignment]
