"""Fusing ranked lists: robust rank aggregation, and the two plain rules it is compared with."""

from collections.abc import Hashable, Iterable, Mapping
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import betainc

from mammocad.arrays import Floats, Ints

Rankings = Iterable[Iterable[Hashable]] | Mapping[Any, Iterable[Hashable]]


def beta_scores(ranks: ArrayLike) -> Floats:
    """For each k, the chance that the k-th least of uniform ranks is as small as the one seen.

    Parameters
    ----------
    ranks : array-like of shape (..., lists)
        An item's ranks, each divided by the number of items.

    Examples
    --------
    >>> beta_scores([0.5, 0.1]).round(2)
    array([0.19, 0.25])
    """
    ordered = np.sort(np.asarray(ranks, dtype=float), axis=-1)
    if not np.all((ordered >= 0) & (ordered <= 1)):
        raise ValueError("Ranks must lie between 0 and 1: divide them by the number of items.")
    k = np.arange(1, ordered.shape[-1] + 1)
    return betainc(k, k[::-1], ordered)


def robust_rank_aggregation(rankings: Rankings, n_items: int) -> pd.DataFrame:
    """Order items by how much better they rank than chance would have it (Kolde et al. 2012).

    Parameters
    ----------
    rankings : lists of items, or a dict of them
        Each best first. They may differ in length; an item that a list lacks ranks last there.
    n_items : int
        How many items could have been listed, not how many were.

    Returns
    -------
    DataFrame
        One row for each listed item, ordered by ``rho`` (its least beta score), then mean rank,
        then item. ``p_value`` is ``rho`` times the number of lists, capped at 1: a test only if
        the lists are independent.

    Examples
    --------
    >>> fused = robust_rank_aggregation([["a", "b"], ["a", "c"], ["b", "a"]], n_items=10)
    >>> fused.rho.round(3).to_dict()
    {'a': 0.008, 'b': 0.104, 'c': 0.488}
    """
    items, ranks, _ = _rank_table(rankings, n_items)
    rho = beta_scores(ranks / n_items).min(axis=1)
    table = pd.DataFrame({"rho": rho, "p_value": np.minimum(rho * ranks.shape[1], 1)}, items)
    return table.iloc[np.lexsort((ranks.sum(axis=1), rho))]


def majority_vote(rankings: Rankings, n_items: int) -> pd.DataFrame:
    """Order items by how many lists hold them (``votes``), then mean rank, then item.

    Examples
    --------
    >>> majority_vote([[7, 2], [5, 2]], n_items=10).votes.to_dict()
    {2: 2, 5: 1, 7: 1}
    """
    items, ranks, votes = _rank_table(rankings, n_items)
    return pd.DataFrame({"votes": votes}, items).iloc[np.lexsort((ranks.sum(axis=1), -votes))]


def mean_rank(rankings: Rankings, n_items: int) -> pd.DataFrame:
    """Order items by ``mean_rank``, then item; a list that lacks one ranks it ``n_items``.

    Examples
    --------
    >>> mean_rank([[7, 2], [5, 2]], n_items=10).mean_rank.to_dict()
    {2: 2.0, 5: 5.5, 7: 5.5}
    """
    items, ranks, _ = _rank_table(rankings, n_items)
    table = pd.DataFrame({"mean_rank": ranks.mean(axis=1)}, items)
    return table.sort_values("mean_rank", kind="stable")


def _rank_table(rankings: Rankings, n_items: int) -> tuple[pd.Index, Ints, Ints]:
    """The sorted items, their ranks (items x lists) and how many lists hold each."""
    lists = [_as_index(one) for one in _each_list(rankings)]
    filled = [one for one in lists if len(one)]
    if not filled:
        raise ValueError("rankings holds no items.")
    codes, items = filled[0].append(filled[1:]).factorize(sort=True)
    if codes.min() < 0:
        raise ValueError(
            "rankings holds a missing value. Leave it out: lists may differ in length."
        )
    if not isinstance(n_items, Integral) or n_items < len(items):
        raise ValueError(
            f"n_items must be a whole number, at least the {len(items)} items listed; "
            f"got {n_items!r}."
        )
    ranks = np.full((len(lists), len(items)), n_items, dtype=np.int64)
    for number, listed in enumerate(
        np.split(codes, np.cumsum([len(one) for one in lists[:-1]], dtype=int))
    ):
        places = np.arange(1, len(listed) + 1)
        ranks[number, listed] = places
        repeated = listed[ranks[number, listed] != places]
        if len(repeated):
            raise ValueError(f"List {number + 1} holds {items[repeated].tolist()[0]!r} twice.")
    return items.rename("item"), ranks.T, np.bincount(codes)


def _each_list(rankings: Rankings) -> Iterable[Any]:
    if isinstance(rankings, pd.DataFrame):
        raise ValueError(
            "rankings is a table, whose lists could be its rows or its columns. "
            "Pass table.to_numpy() for rows or table.to_dict('list') for columns."
        )
    return rankings.values() if isinstance(rankings, Mapping) else rankings


def _as_index(ranking: Any) -> pd.Index:
    if not pd.api.types.is_list_like(ranking, allow_sets=False) or isinstance(ranking, Mapping):
        raise ValueError(f"Each ranking must be a list of items, best first; got {ranking!r}.")
    if isinstance(ranking, pd.Series) and ranking.dtype.kind == "f" and (ranking % 1 > 0).any():
        raise ValueError("A ranking holds scores, not items. Sort it, best first; pass its index.")
    return pd.Index(ranking, tupleize_cols=False)
