import numpy as np
import pytest

import kernlim as kl

X, Y = [0, 1, 2], [1, 0, 4]
CALLS = {
    "flat_limit bias": lambda flag: kl.flat_limit(X, Y, bias=flag),
    "flat_limit unlimited": lambda flag: kl.flat_limit(X, Y, unlimited=flag),
    "ValueForm unlimited": lambda flag: kl.ValueForm(X, unlimited=flag),
    "expansion partial": lambda flag: kl.expansion(partial=flag),
    "expansion unlimited": lambda flag: kl.expansion(unlimited=flag),
    "regularizer partial": lambda flag: kl.regularizer(partial=flag),
    "regularizer unlimited": lambda flag: kl.regularizer(unlimited=flag),
    "sweep bias": lambda flag: kl.sweep(X, Y, sigma=1, bias=flag),
    "sweep unlimited": lambda flag: kl.sweep(X, Y, sigma=1, unlimited=flag),
    "audit bias": lambda flag: kl.audit("scipy", X, Y, sigma=1, bias=flag),
    "audit unlimited": lambda flag: kl.audit("scipy", X, Y, sigma=1, unlimited=flag),
    "Value midpoints": lambda flag: kl.Tikhonov(X, sigma=1).det().to_mpmath(midpoints=flag),
    "Values midpoints": lambda flag: kl.Tikhonov(X, sigma=1).inverse().to_mpmath(midpoints=flag),
}


@pytest.mark.parametrize("call", CALLS)
def test_a_flag_is_true_or_false(call):
    for flag in (-1, 2, "False", 0.5, [True]):
        with pytest.raises(kl.InputError, match=f"{call.split()[1]} must be True or False"):
            CALLS[call](flag)
    for flag in (np.True_, 0):
        CALLS[call](flag)
