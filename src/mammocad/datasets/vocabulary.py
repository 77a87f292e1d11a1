"""What labels, column names and ids mean. The words for a missing value are in `io.values`."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mammocad.io.values import is_missing

HEALTHY, BENIGN, DISEASED = "healthy", "benign", "diseased"
PATIENT, EXAM, IMAGE, ROW, OTHER = "patient", "exam", "image", "row", "other"

# Labels, from the least alarming to the most. One that is not understood stands in the middle.
_WELL, _MILD, _UNKNOWN, _FINDING, _CANCER = range(5)
_DIAGNOSES = (HEALTHY, BENIGN, None, DISEASED, DISEASED)
_WORDS = {
    _WELL: r"norm(al\w*|a|aux)?|nl|wnl|unremarkable|healthy?|well$|[ck]ontrol\w*|ctrl?|ctl|hc|"
    r"none|nothing|nil|clea[rn](?! cell)|background|decoys?|gesund|unauffallig|sain[es]*|"
    r"san[oai]s?|saudavel|temoins?|норма|正常|阴性",
    _MILD: r"beni[gn]\w*|ben|low(?! grade \w)|(fibro)?adenomas?|cysts?|gutartig|goedaardig|"
    r"доброкач\w+|良性",
    _CANCER: r"mali[gn]\w*|mal|[ck]an[cks]er\w*|ca|cancro|[ck]ar[cz]inom\w*|invasive|dcis|idc|ilc|"
    r"metasta\w+|krebs|bosartig|kwaadaardig|рака?|злокач\w+|[恶悪惡]性|癌症?",
    _FINDING: r"ab?norm\w*|anomal\w*|mass[ae]?s?|masas?|tumou?r\w*|lesi[oa]\w*|findings?|befund|"
    r"nodul\w+|(micro)?calc\w*|disease\w*|sick|ill|affected|patholog\w*|suspicious|suspect\w*|"
    r"cas(es?|os?)?|patients?|recall\w*|recurr\w+|events?|high|pos(iti\w+)?|yes|true|present|ja|"
    r"oui|si|sim|krank|auffallig|mala(de|t[aoi])s?|enferm[oa]s?|doentes?|да|异常|阳性",
}
# These deny all that follows them. "non" denies one word only: a non-palpable mass is a mass.
_NO = r"no|not|never|without|neg(ati\w+)?|false|absent|free|kein\w*|nicht|nein|ohne|sans|pas|"
_NO += r"s[ei][mn]|senza|nao|нет|без|w o|unlikely|ruled out|not (seen|found|detected|present)"
# Codes that mean something only if all of a table's labels are from one of these sets.
_CODES = (
    {"0": _WELL, "1": _FINDING},
    {"-1": _WELL, "1": _FINDING},
    {"n": _WELL, "b": _MILD, "m": _CANCER},
    *({no: _WELL, yes: _FINDING} for no, yes in ("ny", "np", "na", "ft")),
)

_ID = r"(u?u?ids?|identif\w+|n[or]|num|number|nummer|numero|(bar)?code|codigo|key|hash|#|编号)"
_NAME = r"(name|nom|nombre|nome|initials|姓名)"
_PERSON = (
    r"(pa[tcz][ij]ent(s|e|en|in)?|pat|subj(ect)?s?|sujet|sujeto|participant|proband|person|woman|"
    r"individual|client|donor|hasta|пациент|患者|病人)"
)
_DISGUISED = r"(anon|pseudo|deid|hashed|coded|unique)[a-z]*"
_EXAM = r"(case|study|exam(ination)?|visit|encounter|series|scan|breast|fall|caso|examen)"
_IMAGE = r"(image|img|film|file|mammogram|dicom|sop)"
_IDENTIFIERS = {
    PATIENT: rf"(^|_)(({_PERSON}|pt)(_s)?_?({_ID}|{_NAME}|index)|"
    rf"({_ID}|{_NAME}|n)_(d[eou]l?_)?{_PERSON}|"
    rf"mrn|pid|empi|ssn|nhc|ipp|pseudonym|(nhs|chart|medical_record|hospital)_?(no|number)|"
    rf"(sur|(last|full|family)_?|nach)name)(_?\d+|_{_DISGUISED})?$"
    rf"|^({_DISGUISED}_)?{_PERSON}(_{_DISGUISED})?$",
    EXAM: rf"(^|_)({_EXAM}_?(instance_?)?{_ID}|accession)(_|\d|$)|^(case|study|exam)$",
    IMAGE: rf"^{_IMAGE}$|(^|_){_IMAGE}_?(instance_?|file_?)?({_ID}|{_NAME}|index|path|file)$"
    r"|^path$",
    ROW: r"^(|row|index|idx|unnamed_\d+|level_0)$",
    OTHER: rf"(^|_)(u?u?id|identifier|(first|given|vor)_?name)(_|\d|$)"
    rf"|^({_ID}|{_NAME}|folder(_\d+)?)$"
    rf"|^(record|row|sample|serial|lesion|roi)(_?({_ID}|index))?$",
}
_GEOMETRY = r"([xy]_?(min|max|\d)?|radius|width|height)"
_BOOKKEEPING = (  # the first are the prefixes of pyradiomics, LIFEx and MIRP
    r"^(diagnostics|general_info|info|params|check|img_data|image_(voxel|settings|mask))_"
    r"|^((pixel|voxel)_?(spacing|size)|spacing)(_[xyz])?(_mm)?$"
    r"|^((cv|data|train_test)_)?(split|fold|set|subset|partition|is_train|is_test)$"
    r"|^(mask|path|outline|resize_mask|former_label|image_(width|height))$"
)
_IMPERSONAL = (
    # A name such as site_patient joins the site to the patient's number there.
    rf"^{_GEOMETRY}$|^(?!(.*_)?{_PERSON}_(.*_)?{_ID}$|.*_{_PERSON}$)(.*_)?(site|cent(re|er)|"
    r"machine|scanner|device|reader|radiologist|batch|category|class)(_|$)"
    r"|(^|_)((first|given|vor)_?name|age|alter|edad|idade|years?|"
    r"months?|days?|size|area|perimeter|diameter|volume|thickness|weight|count|score|[mc]m|"
    r"stage|icd\d*|zip|post_?code|mean|median|min(imum)?|max(imum)?|range|percentile)(_|$)"
)


def diagnoses(labels: Iterable[Any]) -> dict[Any, str | None]:
    """What each distinct label says: "healthy", "benign", "diseased", or None if it is unclear.

    Give all of a table's labels at once: 0 is healthy beside 1, but not among the grades 0 to 5.

    Examples
    --------
    >>> diagnoses(["NoCancer", "probably benign", "mass", "type II"])
    {'NoCancer': 'healthy', 'probably benign': 'benign', 'mass': 'diseased', 'type II': None}
    """
    return {label: _DIAGNOSES[alarm] for label, alarm in _alarms(labels).items()}


def positive_class(y: ArrayLike, positive: Any = None) -> Any:
    """The class whose recall is the sensitivity, and with which a score rises.

    Unless it is given, it is the one of two classes whose name is the more alarming: "cases"
    beside "controls", "malignant" beside "benign", "+" beside "-". If the names do not tell, it is
    the last in sorted order. With more classes it is None, and measures are averaged over them.

    Examples
    --------
    >>> positive_class(["abnormal", "normal"]), positive_class([0, 1])
    ('abnormal', 1)
    """
    classes = np.unique(y).tolist()
    if positive is not None:
        if positive not in classes:
            raise ValueError(f"The positive class {positive!r} is not among the labels {classes}.")
        return classes[classes.index(positive)]
    if len(classes) != 2:
        return None
    alarms = _alarms(classes)
    # Of "dense" and "not dense", it is the one that is not denied.
    return max(reversed(classes), key=lambda c: (alarms[c], not _is_denial(c)))


def names_settle(y: ArrayLike) -> bool:
    """Whether there are two classes whose names leave no doubt which is the disease.

    Examples
    --------
    >>> names_settle(["cases", "controls"]), names_settle([1, 2])
    (True, False)
    """
    classes = np.unique(y).tolist()
    alarms = set(_alarms(classes).values())
    is_clear = _UNKNOWN not in alarms or not alarms.isdisjoint((_WELL, _CANCER))
    return len(classes) == len(alarms) == 2 and is_clear


def identifies(name: object) -> str | None:
    """What a column of this name identifies: "patient", "exam", "image", "row" or "other".

    Examples
    --------
    >>> [identifies(name) for name in ("anonPatientID", "meta_study_id", "ID1", "patient age")]
    ['patient', 'exam', 'other', None]
    """
    words = _column_words(name)
    return next((kind for kind, names in _IDENTIFIERS.items() if re.search(names, words)), None)


def is_impersonal(name: object) -> bool:
    """Whether a name says that different patients share its values, as a site's or an age's."""
    return bool(re.search(_IMPERSONAL, _column_words(name)))


def is_bookkeeping(name: object) -> bool:
    """Whether a column is about the file, the scanner or the split, and measures no tissue."""
    return bool(re.search(_BOOKKEEPING, _column_words(name)))


def is_geometry(name: object) -> bool:
    """Whether a column says where an ROI is."""
    return bool(re.fullmatch(_GEOMETRY, _column_words(name)))


def id_keys(ids: pd.Series) -> pd.Series:
    """Ids in one spelling, without case, accents, separators or leading zeros; NaN if unknown.

    Examples
    --------
    >>> id_keys(pd.Series(["P001", "p 001", "P-1", "007", 7.0, "1-10", "11-0", "?"])).tolist()
    ['p1', 'p1', 'p1', '7', '7', '1_10', '11_0', nan]
    """
    return ids.map({value: _id_key(value) for value in ids.dropna().unique()}).astype(object)


def _id_key(value: object) -> str | float:
    text = _plain(str(value)).casefold().strip()
    if is_missing(text, among_numbers=True):
        return np.nan
    if len(text) > 7 and re.fullmatch(r"\d{1,3}([ ,-]\d{3,4})+", text):  # 943 476 5919
        text = re.sub(r"\D", "", text)
    runs = re.findall(r"\d+|[^\W\d_]+", re.sub(r"^(\d+)\.0$", r"\1", text))
    key = "_".join(run.lstrip("0") or "0" for run in runs)
    return re.sub(r"(?<!\d)_|_(?!\d)", "", key) or text  # only numbers need keeping apart


def _plain(text: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))


def _words(name: object) -> str:
    """A name as lower-case words with underscores between: NoCancer is no_cancer."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", _plain(str(name)))
    return "_".join(re.findall(r"[^\W_]+|#", text.casefold()))


def _column_words(name: object) -> str:
    return _words(name).removeprefix("meta_")


def _alarms(labels: Iterable[Any]) -> dict[Any, int]:
    distinct = [label for label in dict.fromkeys(labels) if not pd.isna(label)]
    codes = [re.sub(r"^\+(?=1)|\.0$", "", str(label).strip().lower()) for label in distinct]
    for known in _CODES:
        if known.keys() >= set(codes):
            return {label: known[code] for label, code in zip(distinct, codes, strict=True)}
    return {label: _alarm(label) for label in distinct}


def _label_words(label: object) -> str:
    """As `_words`, with a sign at either end as a word: HER2(+) is her2_positive."""
    text = re.sub(r"(^\(?\+(ve)?\)?|\(?\+\)?)$", " positive", str(label).strip())
    return _words(
        re.sub(r"(^\(?[-\u2212\u2013](ve)?\)?|\(?[-\u2212\u2013]\)?)$", " negative", text)
    )


def _is_denial(label: object) -> bool:
    return bool(re.search(rf"(^|_)({_NO}|non|low)(_|$)", _label_words(label)))


def _alarm(label: object) -> int:
    words = _label_words(label).replace("_", " ")
    found = [
        (alarm == _FINDING, match.start(), alarm, match)
        for alarm, pattern in _WORDS.items()
        if (match := re.search(rf"\b(no[nt]? ?|un|[非无無])?({pattern})\b", words))
    ]
    if not found:
        return _WELL if re.fullmatch(rf"{_NO}|non|.* neg(ati\w+)?", words) else _UNKNOWN
    # The first telling word decides: "benign without callback", "mass, benign", "normal case".
    _, _, alarm, match = min(found, key=lambda entry: entry[:3])
    is_denied = match[1] or re.search(rf"^({_NO}) ", words[: match.start()])
    is_denied = is_denied or re.fullmatch(rf" ({_NO}|0)", words[match.end() :])
    if not is_denied or (alarm == _WELL and not match[1]):  # a negative control is a control
        return alarm
    if alarm < _UNKNOWN:
        return _FINDING
    return _MILD if match[2].startswith(("mal", "invasive", "metasta")) else _WELL
