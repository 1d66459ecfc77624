"""Remove protocol bias from cell-free DNA profiles, and prove that the biology survived.

For research use only. Names load on first use, so that `cfdna-bridge --help` starts at once;
`__init__.pyi` lists them, for the loader and for type checkers alike.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
