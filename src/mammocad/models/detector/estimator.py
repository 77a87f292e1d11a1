"""A detector of masses in whole films."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits

from mammocad.features import spots
from mammocad.imaging.check import one_breast
from mammocad.imaging.roi import check_centre
from mammocad.imaging.standard import Spacing
from mammocad.io.detector_file import FORMAT_VERSION, DetectorWeights, read_detector, write_detector
from mammocad.models.detector import marks
from mammocad.models.detector.marked_films import descriptors, training_table
from mammocad.models.detector.search import search_array, standardised
from mammocad.models.detector_networks import log_odds, train_committee

_QUICK, _CLOSE = ("context_", "ring_"), ("film_", "mass_")


class MassDetector(BaseEstimator):
    """Marks masses in whole mammograms. For research, not for diagnosis.

    A quick network screens each film's candidates. A committee of networks, trained only on what
    the screen lets through, scores those again with the mass descriptors. Overlapping candidates
    then merge into marks. ``mammocad.load_detector()`` gives one that is already trained.

    Parameters
    ----------
    shortlist : int
        Candidates of each film that pass the screen.
    n_networks : int
        The size of the committee.
    max_marks : int
        The most marks on one film.
    variations : int
        Altered copies of each film that ``fit`` also learns from, with other grey curves,
        resolutions and processing. They help a detector that will see other machines' images.
    random_state : int, optional
        Draws the first weights and the order of training.

    Attributes
    ----------
    screen_, committee_ : dict
        Feature names, scaling and weights of the two stages.
    version_ : int
        The format of its file. A detector of format 1 keeps the rules that it was trained for.

    Examples
    --------
    >>> from mammocad.imaging.phantoms import breast_phantom
    >>> films = [breast_phantom(seed, size=256, masses=3) for seed in range(3)]
    >>> detector = MassDetector(n_networks=1)
    >>> detector = detector.fit([f.image for f in films], [f.masses for f in films], spacing=0.8)
    >>> detector.detect(breast_phantom(7, size=256).image, spacing=0.8).columns.tolist()
    ['x', 'y', 'radius', 'score']
    """

    def __init__(
        self,
        *,
        shortlist: int = 8,
        n_networks: int = 8,
        max_marks: int = 10,
        variations: int = 0,
        random_state: Any = 0,
    ) -> None:
        self.shortlist = shortlist
        self.n_networks = n_networks
        self.max_marks = max_marks
        self.variations = variations
        self.random_state = random_state

    def fit(
        self,
        images: Iterable[ArrayLike],
        masses: Sequence[pd.DataFrame | None],
        spacing: Spacing | list[Spacing],
    ) -> Self:
        """Learn from marked films. ``mammocad.train_detector`` does so from a manifest.

        Parameters
        ----------
        images : iterable of 2-D arrays
            Whole films. They are used one at a time, so a generator saves memory.
        masses : sequence of DataFrame or None
            For each film, all its masses: ``x``, ``y``, and ``radius`` or ``width`` and
            ``height``, in pixels. None or an empty table stands for a normal film.
        spacing : float, tuple or list
            The pixel size in mm, or a tuple (x, y), for all films; or a list with one for each.
        """
        if isinstance(masses, pd.DataFrame):
            raise ValueError("masses must be a list with one table, or None, for each film.")
        spacings = spacing if isinstance(spacing, list) else [spacing] * len(masses)
        if len(spacings) != len(masses):
            raise ValueError(
                f"spacing lists {len(spacings)} sizes for {len(masses)} films. "
                "Write one size for all as a number or a tuple (x, y)."
            )
        tables = []
        for number, image in enumerate(images):
            if number == len(masses):
                raise ValueError(f"There are more images than the {len(masses)} tables of masses.")
            try:
                film = standardised(one_breast(image)[0], spacings[number])
                truth = pd.DataFrame(masses[number])
                check_centre(np.asarray(image), *truth.reindex(columns=["x", "y"]).to_numpy().T)
                table = training_table(film, truth, spacings[number], self.variations)
                table = table.join(descriptors(film, table[table["describable"]]))
            except ValueError as error:
                raise ValueError(f"Film {number} (from 0): {error}") from None
            tables.append(table.assign(image=number))
        if not tables or len(tables) < len(masses):
            raise ValueError(f"Got {len(tables)} images and {len(masses)} tables of masses.")
        return self.fit_candidates(pd.concat(tables, ignore_index=True))

    def fit_candidates(self, table: pd.DataFrame) -> Self:
        """Learn from rows of ``candidate_table``, with ``image`` and ``target`` (1, 0 or NaN)."""
        self.fit_screen(table)
        return self.fit_committee(table)

    def fit_screen(self, table: pd.DataFrame) -> NDArray[np.bool_]:
        """Train the first stage, and say which rows need ``mass_*`` columns for the second."""
        for name in ("shortlist", "n_networks", "max_marks"):
            check_scalar(getattr(self, name), name, Integral, min_val=1)
        self.version_, self._random = FORMAT_VERSION, check_random_state(self.random_state)
        self.screen_ = self._train(table, _QUICK, 2, 1e-3)
        described = table.filter(regex="^mass_").notna().all(axis=1)
        usable = table.get("describable", described).to_numpy()
        self._hard = self.passes_screen(table) & usable
        if table["target"][self._hard].nunique() < 2:  # a few easy films leave no hard case
            self._hard = usable
        return np.asarray(self._hard)

    def fit_committee(self, table: pd.DataFrame) -> Self:
        """Train the second stage, on the table that ``fit_screen`` saw."""
        self.committee_ = self._train(table[self._hard], _QUICK + _CLOSE, self.n_networks, 6e-3)
        return self

    def _train(
        self, table: pd.DataFrame, prefixes: tuple[str, ...], size: int, decay: float
    ) -> dict[str, Any]:
        rows = table["target"].notna().to_numpy()
        is_mass = table["target"].to_numpy()[rows] == 1
        if is_mass.all() or not is_mass.any():
            raise ValueError(
                "Training needs candidates both on and off the marked masses. Check that x "
                "and y are centres, in pixels from the top left, and that sizes are in pixels."
            )
        features = table.loc[rows, table.columns.str.startswith(prefixes)]
        with threadpool_limits(1, "blas"):  # more threads round differently, and are no faster
            return train_committee(features, is_mass, size, decay, self._random)

    def detect(self, image: ArrayLike, spacing: Spacing) -> pd.DataFrame:
        """Marks on one film, best first: ``x``, ``y``, ``radius`` in its pixels, and ``score``.

        ``spacing`` is the pixel size in mm, or (x, y) sizes. Scores run from 0 to 1. Every film
        gets marks, normal ones too, and the best score is the film's own. ``mammocad.detect``
        also compares a patient's films with each other.
        """
        return search_array(self.weights(), image, spacing)[marks.MARK_COLUMNS]

    def save(self, path: str | Path) -> None:
        """Write an ``.npz`` file for ``load_detector`` and ``mammocad detect --model``."""
        write_detector(self.weights(), path)

    def weights(self) -> DetectorWeights:
        """What was learnt, as plain arrays."""
        check_is_fitted(self)
        counts = self.shortlist, self.max_marks, self.version_
        return DetectorWeights(self.screen_, self.committee_, *counts)

    def mark_candidates(self, table: pd.DataFrame) -> pd.DataFrame:
        """As ``detect``, for rows of ``candidate_table`` from many films, named in ``image``."""
        weights, place = self.weights(), table[spots.PLACE].to_numpy()
        screened, judged = log_odds(self.screen_, table), log_odds(self.committee_, table)
        films, parts = table.groupby("image", sort=False).indices, []
        for rows in films.values():
            order = rows[np.argsort(-screened[rows], kind="stable")]
            odds = screened[order], judged[order[: self.shortlist]]
            parts.append(marks.film_marks(weights, place[order], *odds))
        merged = pd.DataFrame(np.vstack(parts), columns=marks.MARK_COLUMNS + marks.SITE)
        merged.insert(0, "image", np.repeat(list(films), [len(part) for part in parts]))
        return merged

    def passes_screen(self, table: pd.DataFrame) -> NDArray[np.bool_]:
        """True for the ``shortlist`` rows of each ``image`` that the first stage likes best."""
        check_is_fitted(self)
        films = [table[name].to_numpy() for name in ("image", "copy") if name in table]
        by_film = pd.Series(log_odds(self.screen_, table)).groupby(films)
        return np.asarray(by_film.rank(method="first", ascending=False) <= self.shortlist)


def load_detector(path: str | Path | None = None) -> MassDetector:
    """A detector that ``train_detector`` saved; by default the one trained on CBIS-DDSM.

    Examples
    --------
    >>> from mammocad.imaging.phantoms import breast_phantom
    >>> phantom = breast_phantom(seed=3, size=512)
    >>> best = load_detector().detect(phantom.image, phantom.spacing).iloc[0]
    >>> mass = phantom.masses.iloc[0]
    >>> bool((best.x - mass.x) ** 2 + (best.y - mass.y) ** 2 < mass.radius**2)
    True
    """
    weights = read_detector(path)
    detector = MassDetector(shortlist=weights.shortlist, max_marks=weights.max_marks)
    detector.screen_, detector.committee_ = weights.screen, weights.committee
    detector.version_ = weights.version
    return detector
