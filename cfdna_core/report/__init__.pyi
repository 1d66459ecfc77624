from . import manuscript as manuscript
from . import page as page
