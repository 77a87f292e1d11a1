"""Study 2's 88 features of a whole film: our reconstruction, as the paper does not list them."""

from mammocad.features.film.whole import FILM_FEATURES, film_features

__all__ = ["FILM_FEATURES", "film_features"]
