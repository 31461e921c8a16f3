"""MLflow runs, on the user's server or in ``mlflow.db``. No record ever reaches them.

MLflow takes seconds to import, so that waits until there is a store to talk to.
"""

from ._registry import check_tracking, download
from ._run import Run, reopened, runs_page
from ._store import tracking_uri

__all__ = ["Run", "check_tracking", "download", "reopened", "runs_page", "tracking_uri"]
