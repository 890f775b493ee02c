"""How the automatic classifier learns from rows without a label."""

from dataclasses import replace

import numpy as np

from weaksk._fit._sample import Sample
from weaksk._utils import Array, normalise
from weaksk.estimators._auto._families import Families
from weaksk.estimators._auto._search import (
    FEWEST_ROWS,
    NEGLIGIBLE,
    Choice,
    Found,
    measure,
    record,
)


def is_worthwhile(weight: Array) -> bool:
    """Whether enough rows are unlabelled, which have no weight here."""
    n_unlabelled = int(np.count_nonzero(weight == 0))
    return n_unlabelled >= max(FEWEST_ROWS, NEGLIGIBLE * len(weight))


def add_graph(found: Found, labelled: Sample, everyone: Families, rows: Array) -> Found:
    """Blend in a graph over all rows, of which those at ``rows`` are labelled.

    A few labels cannot tell which share is best, so the likely ones are averaged.
    """
    labels, graph = found.labels, everyone.graph()
    nodes = replace(graph.sample.take(rows), weight=labelled.weight)
    graph = replace(graph, X=graph.X[rows], task=graph.task._replace(sample=nodes))
    scores = graph.attempt(found.splits)[0]
    (power,) = labels.blend([scores])
    shares = np.linspace(0, 1, 21)
    blends = [s * power * scores + (1 - s) * found.scores for s in shares]
    losses = np.array(list(map(labels.mean_loss, blends))) * labels.sample.total_weight
    # The rest of the blend was fitted to these labels, so the prior leans away.
    share = float(normalise(np.exp(losses.min() - losses) * shares, 0) @ shares)
    share *= share > NEGLIGIBLE
    chosen = [Choice(w * (1 - share), *rest) for w, *rest in found.chosen]
    records = [
        each | {"weight": each.get("weight", np.nan) * (1 - share)}
        for each in found.records
    ]
    own = share * power
    if records[0]["family"] == "blend":
        records[0] |= measure(labels, own * scores + (1 - share) * found.scores)
    records.append(record(graph, weight=own, **measure(labels, power * scores)))
    if share:
        chosen.append(Choice(own, graph.scale, graph.fit()))
    return found._replace(records=records, chosen=chosen)
