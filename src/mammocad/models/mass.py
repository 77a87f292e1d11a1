"""The classifier for mass descriptors."""

from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC


def mass_classifier() -> Pipeline:
    """A smooth RBF SVM on standardised columns, with classes weighted equally.

    Its settings were fixed on CBIS-DDSM for the 50 mass descriptors, and nothing is tuned when
    it is fitted: on a hundred rows, a search over settings would mostly fit noise.

    Examples
    --------
    >>> mass_classifier().fit([[0.1], [0.2], [0.8], [0.9]], [0, 0, 1, 1]).predict([[0.7]])
    array([1])
    """
    return Pipeline(
        [
            ("impute", SimpleImputer(strategy="median", keep_empty_features=True)),
            ("scale", StandardScaler()),
            ("classify", SVC(C=2, gamma=0.01, class_weight="balanced")),
        ]
    )
