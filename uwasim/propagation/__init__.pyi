from .rays.fans import fan_deg as fan_deg
from .registry import propagation_model as propagation_model
