from . import detection as detection
from . import genome as genome
from . import mixing as mixing
from . import profiles as profiles
from . import scores as scores
from . import signatures as signatures
from . import theme as theme
from . import validation as validation
