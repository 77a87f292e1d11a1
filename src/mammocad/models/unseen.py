"""What a model keeps of its training data, so that a validation can be sure its rows are new.

Ids and rows are kept as salted hashes, sorted, and tied to no label or score. None can be read,
but whoever holds a guess can test it, as the check itself must.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from hashlib import blake2b
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import bdtrc, betaincinv

from mammocad.datasets.table.columns import listed
from mammocad.datasets.vocabulary import IMAGE, PATIENT
from mammocad.io.pseudonyms import pseudonym_keys
from mammocad.io.results import table_hash

Ids = Mapping[str, Collection[str]]

_MOST_SCORES = 1000  # of each class
# Few features and few digits, so that a row is still known after a spreadsheet has rounded it.
_FEATURES, _DIGITS = 20, (3, 4, 6)
_DISTINCTIVE = 1e-9  # the most chance that a new row has of matching, for a match to be a copy
_NO_ACCIDENT = 1e-6  # small, since the rate of chance matches is itself an estimate


def training_record(
    X: pd.DataFrame,
    ids: Ids | None = None,
    truth: ArrayLike | None = None,
    scores: ArrayLike | None = None,
) -> dict[str, Any]:
    """Fingerprints of the rows ``X`` and of each kind of ``ids``, as plain values.

    ``truth`` and ``scores`` are held-out results, from which thresholds can later be fixed.

    Examples
    --------
    >>> record = training_record(pd.DataFrame({"size": [1.5, 2.5]}), {"patient": {"p1", "p2"}})
    >>> shared_ids(record, {"patient": {"p2", "p3"}})
    {'patient': 1}
    """
    salt = table_hash(X)[:32]  # it differs between models, yet a study can be repeated exactly
    varied = X[X.nunique().nlargest(_FEATURES).index]
    for digits in _DIGITS:
        cells = _cells(varied, digits)
        pairs = [(n * (n - 1)).sum() for n in (cells[name].value_counts() for name in cells)]
        # The chance that a new row equals some training row, if features were independent.
        alike = len(X) * np.prod((np.array(pairs) + 1) / (len(X) * (len(X) - 1) + 1))
        if alike < _DISTINCTIVE:
            break
    rows = _row_prints(cells, salt)
    # Features are related, so the training rows' own twins are the better guide, if there are any.
    twins = rows.duplicated(keep=False).sum() * (alike > _DISTINCTIVE)
    at_most = betaincinv(twins + 1, len(X) - twins + 1, 0.99)
    chance = at_most if twins else min(alike, at_most)
    record: dict[str, Any] = {
        "salt": salt,
        "ids": {kind: sorted(_prints(values, salt)) for kind, values in (ids or {}).items()},
        "keys": sorted(pseudonym_keys((ids or {}).get(PATIENT, ()))),
        "columns": list(cells),
        "digits": digits,
        "rows": sorted(set(rows)),
        "chance": float(chance),
    }
    return record if truth is None or scores is None else record | score_record(truth, scores)


def score_record(truth: ArrayLike, scores: ArrayLike) -> dict[str, list[float]]:
    """The sorted scores of the ``positive`` and the ``negative`` rows; of many, their quantiles."""
    truth, scores, record = np.asarray(truth, bool), np.asarray(scores, float), {}
    for name, side in (("positive", truth), ("negative", ~truth)):
        n = min(side.sum(), _MOST_SCORES)
        middles = (np.arange(n) + 0.5) / n
        record[name] = np.quantile(scores[side], middles, method="inverted_cdf").tolist()
    return record


def threshold_for(record: Mapping[str, Any], measure: str, target: float) -> float:
    """The tightest threshold at which a record's scores reach a sensitivity or a specificity.

    Examples
    --------
    >>> threshold_for({"positive": [1, 4, 5, 6, 9]}, "sensitivity", 0.8)
    4.0
    """
    scores = record["positive" if measure == "sensitivity" else "negative"]
    needed = max(int(np.ceil(target * len(scores) - 1e-9)), 1)
    if measure == "sensitivity":
        return float(scores[-needed])
    return float(np.nextafter(scores[needed - 1], np.inf))


def check_unseen(
    record: Mapping[str, Any],
    X: pd.DataFrame,
    ids: Ids,
    model: str,
    assume_new: bool,
    cautions: list[str],
) -> str:
    """Refuse rows or ids of ``model``'s training data. Returns a sentence on what was checked."""
    checked = []
    if "rows" in record:
        seen, by_chance = shared_rows(record, X)
        is_coarse = record["chance"] > _DISTINCTIVE
        if not (by_chance or (is_coarse and assume_new)):
            advice = " If so few features make them equal by chance, give `assume_new=True`."
            raise ValueError(
                f"{len(seen):,} of {len(X):,} rows have the features of a row that {model} was "
                f"trained on (data rows {listed(list(seen + 1))}). A validation needs new "
                f"patients: remove those rows, and their patients' other rows.{advice * is_coarse}"
            )
        if len(seen):
            cautions.append(
                f"{len(seen):,} rows have the features of a training row. With so few features "
                "that happens by chance, so a few copies among them would go unseen."
            )
        else:
            checked.append("No row repeated a training row")
    keys, shared = pseudonym_keys(ids.get(PATIENT, ())), shared_ids(record, ids)
    if keys and record["keys"] and keys != set(record["keys"]):
        shared.pop(PATIENT, None)
        if not assume_new:
            raise ValueError(
                f"the patients' pseudonyms were made with another key than those of {model}, so "
                "shared patients would go unseen. Measure the images with the same MAMMOCAD_KEY "
                "or, if you know that all these patients are new, give `assume_new=True`."
            )
    if PATIENT in shared:  # patients decide, where both tables merely number their images from 1
        shared = {k: n for k, n in shared.items() if k == PATIENT or not _is_count(ids[k])}
    if found := " and ".join(
        f"{n:,} {kind} id(s)".replace("other ", "") for kind, n in shared.items() if n
    ):
        if not assume_new:
            raise ValueError(
                f"{found} also occur in the training data of {model}. A validation needs new "
                "patients: remove the shared ones. If these are other people with the same ids, "
                "as when two cohorts both count from 1, give `assume_new=True`."
            )
        cautions.append(f"{found} also occur in the training data, and were stated to be others'.")
    elif PATIENT in shared:
        checked.append("No patient's id occurred in the training data")
    else:
        cautions.append(
            f"These patients' ids could not be compared with those that {model} was trained on, so "
            "another image of a training patient would go unseen."
        )
    return " ".join(f"{sentence}." for sentence in reversed(checked))


def shared_ids(record: Mapping[str, Any], ids: Ids) -> dict[str, int]:
    """How many of ``ids`` were in the training data, for each kind that can be compared."""
    old, shared = record["ids"], {}
    for kind, values in ids.items():
        # One table's "patient" may be another's "case" or "id".
        others = [k for k in old if IMAGE not in (k, kind) and not (old.get(kind) and ids.get(k))]
        known = {print_ for k in (kind, *others) for print_ in old.get(k, ())}
        n = len(known.intersection(_prints(values, record["salt"])))
        if n or (values and old.get(kind)):
            shared[kind] = n
    return shared


def _is_count(ids: Collection[str]) -> bool:
    """Whether ids are one name with the numbers from 1, or from 0, and hardly a gap."""
    names = {re.sub(r"\d+", "#", text) for text in ids}
    numbers = [int(number) for text in ids for number in re.findall(r"\d+", text)]
    return len(names) == 1 and len(numbers) > 0 and 0.9 * max(numbers) <= len(ids)


def shared_rows(record: Mapping[str, Any], X: pd.DataFrame) -> tuple[pd.Index, bool]:
    """The index of the rows that equal a training row, and whether chance can explain so many.

    With a few whole-number features, different patients often have equal rows.
    """
    rows = _row_prints(_cells(X[record["columns"]], record["digits"]), record["salt"])
    seen = rows.index[rows.isin(record["rows"])]
    return seen, bool(bdtrc(len(seen) - 1, len(rows), record["chance"]) > _NO_ACCIDENT)


def _cells(X: pd.DataFrame, digits: int) -> pd.DataFrame:
    def texts(column: pd.Series) -> list[str]:
        if column.dtype.kind not in "biuf":
            return column.astype(object).fillna("").astype(str).tolist()
        return [f"{number:.{digits}g}" for number in (column.to_numpy(float) + 0.0).tolist()]

    return pd.DataFrame({name: texts(column) for name, column in X.items()}, X.index, dtype=object)


def _row_prints(cells: pd.DataFrame, salt: str) -> pd.Series:
    return pd.Series(_prints(map("\t".join, cells.to_numpy().tolist()), salt), cells.index, object)


def _prints(texts: Iterable[str], salt: str) -> list[str]:
    key = salt.encode()
    return [blake2b(text.encode(), digest_size=6, key=key).hexdigest() for text in texts]
