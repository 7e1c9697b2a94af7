from .evaluation import evaluate as evaluate
from .prediction import predict as predict
from .reports.page import write_report as write_report
from .runs import Run as Run
from .runs import load_run as load_run
from .tasks import train_detector as train_detector
from .tasks import train_modulation as train_modulation
