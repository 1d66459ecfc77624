"""Figures. Each module loads on first use, since plotly is slow and `correct` draws nothing."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
