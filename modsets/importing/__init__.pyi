from .annotations.annotation import Annotation as Annotation
from .annotations.audacity import write_labels as write_labels
from .annotations.raven import write_selections as write_selections
from .annotations.sigmf import SIGMF_EXTENSION as SIGMF_EXTENSION
from .annotations.sigmf import as_sigmf as as_sigmf
from .files import find_files as find_files
from .files import is_self_describing as is_self_describing
