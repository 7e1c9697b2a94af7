from .rays.batches import Scenes as Scenes
from .rays.batches import Tanks as Tanks
from .rays.fans import fan_deg as fan_deg
from .rays.tracing import trace_scenes as trace_scenes
