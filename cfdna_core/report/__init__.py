"""Showing a run: the exhibits that the app and the report share, the record, and the report.

The modules that draw load on first use, since plotly is slow and `correct` draws nothing.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
