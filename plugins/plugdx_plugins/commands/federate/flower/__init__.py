"""Carries messages between a coordinator and its sites, through Flower's SuperLink and SuperNodes.

Both services run with ``--isolation process``, so Flower starts no app of its own. The plugdx
process takes the tasks instead, and never opens the app bundle that comes with them. A site
therefore runs no code that a coordinator sends.
"""

import os

# Flower reads these as it is imported.
os.environ.setdefault("FLWR_TELEMETRY_ENABLED", "0")
os.environ.setdefault("FLWR_DISABLE_UPDATE_CHECK", "1")
os.environ.setdefault("FLWR_LOG_LEVEL", "ERROR")
