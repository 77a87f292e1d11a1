"""The mass detector. Its estimator loads on first use, so that marking needs no scikit-learn."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__, submod_attrs={"estimator": ["MassDetector", "load_detector"]}
)
