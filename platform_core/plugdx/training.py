"""Training on parts of a file, as in cross-validation, or across sites. Imports torch."""

from ._fitting.cores import shared_out
from ._workflows.candidate import Candidate
from ._workflows.federate.flow import Coordinator, JointModel, evaluation_requests
from ._workflows.federate.messages import Message
from ._workflows.federate.rounds import Rounds
from ._workflows.federate.site import Site

__all__ = [
    "Candidate",
    "Coordinator",
    "JointModel",
    "Message",
    "Rounds",
    "Site",
    "evaluation_requests",
    "shared_out",
]
