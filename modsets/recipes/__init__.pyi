from .files import RecipeSource as RecipeSource
from .files import check_settings as check_settings
from .files import load_recipe as load_recipe
from .files import parse_setting as parse_setting
from .sections.dataset import UNLABELLED as UNLABELLED
from .values import NOISE_CLASS as NOISE_CLASS
