"""probeselect inside other libraries."""

from probeselect.integrations.optuna_sampler import OptunaSampler

__all__ = ["OptunaSampler"]
