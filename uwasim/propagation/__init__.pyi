from .model import PropagationModel as PropagationModel
from .rays.fans import fan_deg as fan_deg
from .registry import DEFAULT_MODEL as DEFAULT_MODEL
from .registry import PROPAGATION_MODELS as PROPAGATION_MODELS
from .registry import propagation_model as propagation_model
