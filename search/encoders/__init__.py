"""Text to vectors. Nothing here knows of Django, and heavy libraries load on first use."""

import os

# These libraries report usage unless told not to, some of them as they are imported.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
