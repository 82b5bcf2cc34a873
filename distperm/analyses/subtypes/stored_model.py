"""A fitted mixture as a part of a result: a table of its genes, and a few numbers in run.json."""

import numpy as np
import pandas as pd

from distperm.runs.outcome import Outcome
from distperm.runs.result import BaseResult
from distperm.stats.clustering.components import Components
from distperm.stats.clustering.mixture import Mixture
from distperm.stats.clustering.placement import Classifier, Limits

_BY_GENE = Components._fields[:-1]


def store_classifier(outcome: Outcome, genes: pd.DataFrame, classifier: Classifier) -> None:
    components = classifier.components
    loadings = {f"loading_{d + 1}": column for d, column in enumerate(components.loadings.T)}
    outcome.tables["model"] = genes.assign(**{name: getattr(components, name) for name in _BY_GENE}, **loadings)
    outcome.facts["classifier"] = {
        part: {name: np.asarray(value).tolist() for name, value in getattr(classifier, part)._asdict().items()}
        for part in Classifier._fields[1:]
    }


def stored_classifier(result: BaseResult) -> Classifier:
    genes, parts = result.tables["model"], result.run["classifier"]
    mean, sd, centre = genes[list(_BY_GENE)].to_numpy().T
    mixture, held_out = (
        Mixture(**{name: np.array(value) for name, value in parts[part].items()}) for part in ("mixture", "held_out")
    )
    components = Components(mean, sd, centre, genes.filter(like="loading_").to_numpy())
    return Classifier(components, mixture, held_out, Limits(**parts["limits"]))
