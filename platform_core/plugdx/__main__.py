"""``python -m plugdx``, as ``torchrun -m plugdx`` needs it."""

from ._cli import main

raise SystemExit(main())
