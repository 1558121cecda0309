from .core.cluster import WorkerError as WorkerError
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
from .numerics.estimators.stable_ridge import StableKernelRidge as StableKernelRidge
from .numerics.estimators.unsupervised import SparseKernelPCA as SparseKernelPCA
from .numerics.estimators.unsupervised import SparseOneClassSVM as SparseOneClassSVM
from .numerics.limits.convex.limit import ConvexLimit as ConvexLimit
from .numerics.limits.flat import FlatLimit as FlatLimit
from .numerics.limits.flat import flat_limit as flat_limit
from .numerics.limits.results import Limit as Limit
from .numerics.limits.value_form import ValueForm as ValueForm
from .proofs_check.epi_claims import epi_limit as epi_limit
from .proofs_check.registry import RefutedError as RefutedError
from .proofs_check.registry import UndecidedError as UndecidedError
from .proofs_check.registry import claim as claim
from .proofs_check.registry import load_claims as load_claims
from .proofs_check.registry import require as require
from .proofs_check.registry import skip as skip
from .proofs_check.replay import replay as replay
from .proofs_check.runner import verify as verify
from .theory.expansion import Expansion as Expansion
from .theory.expansion import expansion as expansion
from .theory.regularizer import Regularizer as Regularizer
from .theory.regularizer import regularizer as regularizer
from .workflows.auditing.plot import plot_audits as plot_audits
from .workflows.auditing.results import Audit as Audit
from .workflows.auditing.run import audit as audit
from .workflows.recheck import recheck as recheck
from .workflows.report import write_report as write_report
from .workflows.sweeping.results import Sweep as Sweep
from .workflows.sweeping.run import sweep as sweep

__version__: str
