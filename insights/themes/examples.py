"""What a model makes of the written examples of vague and specific feedback."""

from weakref import WeakKeyDictionary

import numpy as np

from core.arrays import Vectors
from insights.algorithms import substance
from insights.algorithms.substance import Judge
from search.encoders import array_cache
from search.encoders.encoder import Encoder
from search.encoders.spec import ModelError
from search.models import Deployment
from search.registry import encoder_cache

_fitted: WeakKeyDictionary[Encoder, Judge] = WeakKeyDictionary()


def judge(deployment: Deployment) -> Judge:
    encoder = encoder_cache.encoder(deployment.version)
    return _fitted.get(encoder) or _fitted.setdefault(encoder, _fit(encoder))


def _fit(encoder: Encoder) -> Judge:
    def embed(texts: list[str]) -> Vectors:
        wholes = encoder.wholes(texts)
        vectors = [each.vector for each in wholes if not isinstance(each, str)]
        if not vectors:
            raise ModelError(str(wholes[0]))
        # One in a script that the model cannot read stands for nothing in particular.
        mean = np.mean(vectors, axis=0)
        return np.array([mean if isinstance(each, str) else each.vector for each in wholes])

    if not encoder.folder:
        return Judge.fit(embed)
    path = array_cache.arrays(
        encoder.folder, "substance", substance.examples(), lambda: vars(Judge.fit(embed))
    )
    with np.load(path) as saved:
        return Judge(**saved)
