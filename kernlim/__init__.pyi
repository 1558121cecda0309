from .core.errors import CertificationError as CertificationError
from .core.errors import CheckFailedError as CheckFailedError
from .core.errors import InputError as InputError
from .core.errors import KernlimError as KernlimError
from .core.errors import LimitError as LimitError
from .core.errors import OutsideMethodError as OutsideMethodError
from .core.errors import SingularError as SingularError
from .numerics.certified.marginal.function import Marginal as Marginal
from .numerics.certified.ranges import NoMinimiserError as NoMinimiserError
from .numerics.certified.ranges import NotUniqueError as NotUniqueError
from .numerics.certified.ranges import Range as Range
from .numerics.certified.tikhonov import Tikhonov as Tikhonov
from .numerics.certified.values import Value as Value
from .numerics.certified.values import Values as Values
from .numerics.estimators.baselines import ReducedSetClassifier as ReducedSetClassifier
from .numerics.estimators.baselines import ReducedSVM as ReducedSVM
from .numerics.estimators.classifiers import SparseFisherDiscriminant as SparseFisherDiscriminant
from .numerics.estimators.classifiers import (
    SparseLargeMarginClassifier as SparseLargeMarginClassifier,
)
from .numerics.estimators.inner import InnerProblem as InnerProblem
from .numerics.estimators.inner import InnerSolution as InnerSolution
from .numerics.estimators.machine import SparseKernelMachine as SparseKernelMachine
from .numerics.estimators.regression import SparseKernelRidge as SparseKernelRidge
from .numerics.estimators.unsupervised import SparseKernelPCA as SparseKernelPCA
from .numerics.estimators.unsupervised import SparseOneClassSVM as SparseOneClassSVM
from .numerics.limits.flat import FlatLimit as FlatLimit
from .numerics.limits.flat import flat_limit as flat_limit
from .numerics.limits.results import Limit as Limit
from .numerics.limits.value_form import ValueForm as ValueForm
from .proofs_check.runner import verify as verify
from .theory.expansion import Expansion as Expansion
from .theory.expansion import expansion as expansion
from .theory.regularizer import Regularizer as Regularizer
from .theory.regularizer import regularizer as regularizer
