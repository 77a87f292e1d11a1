import pandas as pd
import pytest

from mammocad.datasets.vocabulary import (
    diagnoses,
    id_keys,
    identifies,
    names_settle,
    positive_class,
)

SETTLED = """cases/controls Cancer/NoCancer malignant/probably_benign +/- 1/0 1/-1 +1/-1 M/B Y/N
    mass/non_mass mass/nonmass tumor/notumor abnormal/normal cancer/cancer-free yes/no pos/neg
    MALIGNANT/BENIGN_WITHOUT_CALLBACK malignant/non-malignant not_normal/normal unhealthy/healthy
    HER2+/HER2- cancer/negative_for_malignancy disease/no_evidence_of_disease benign/normal
    bösartig/gutartig krank/gesund malin/bénin cáncer/sin_cáncer maligno/normal 恶性/良性
    patients/healthy_patients mass_malignant/mass_benign non-palpable_mass/normal TRUE/FALSE
    cancer_yes/cancer_no present/absent high_risk/low_risk affected/unaffected BRCA/control
    cancer/other IDC(+)/IDC(-) +ve/-ve cancer/pas_de_cancer 癌/非癌 mass/no_visible_mass CA/NL
    cancer_1/cancer_0 mass/mass_not_seen recurrence-events/no-recurrence-events
    case/negative_control triple-negative_cancer/normal well-differentiated_carcinoma/benign
    clear_cell_carcinoma/cyst low-grade_DCIS/fibroadenoma cancer_detected/cancer_not_detected
    cancer/cancer_ruled_out malignant/unlikely_malignant sick/well"""


@pytest.mark.parametrize("pair", SETTLED.split())
def test_the_disease_is_positive(pair):
    sick, well = pair.split("/")
    assert positive_class([sick, well]) == sick
    assert names_settle([sick, well])


@pytest.mark.parametrize(
    "classes, positive",
    [([1, 2], 2), (["A", "B"], "B"), (["calcification", "mass"], "mass"), (["F", "M"], "M")]
    + [(["dense", "not dense"], "dense"), (["other", "mass"], "mass"), ([0, 1, 2], None)],
)
def test_names_that_leave_doubt(classes, positive):
    assert positive_class(classes) == positive
    assert not names_settle(classes)


def test_a_code_is_read_beside_the_other_labels():
    assert diagnoses([0.0, 1.0, None, float("nan")]) == {0: "healthy", 1: "diseased"}
    assert diagnoses([False, True]) == {False: "healthy", True: "diseased"}
    assert diagnoses("NBM") == {"N": "healthy", "B": "benign", "M": "diseased"}
    assert set(diagnoses(range(6)).values()) == set(diagnoses("ABCD").values()) == {None}
    assert set(diagnoses(["no", "neg", "non_mass", "NORM", "No Finding"]).values()) == {"healthy"}


NAMES = {
    "patient": "PATIENT,anon_patient_id,PatientID,Subject No.,meta_MRN,Patient name,id_paciente,"
    "Patientennummer,pt_id,Last Name,NHS number,patient #",
    "exam": "study_id,StudyInstanceUID,Accession Number,case,exam_no",
    "image": "image,image_id,File Name,image file path,SOPInstanceUID",
    "row": "index,Unnamed: 0,meta_row",
    "other": "ID1,site_id,LesionID,Record No.,name",
    None: "patient_age,pT,euler_number,width,case_weight,image view,breast,fluid,study_date",
}


@pytest.mark.parametrize("kind", NAMES)
def test_what_a_name_identifies(kind):
    names = NAMES[kind].split(",")
    assert {name: identifies(name) for name in names} == dict.fromkeys(names, kind)


def test_spellings_of_one_id_are_one_and_others_stay_apart():
    for same in (
        ["P001", "P 001", "p_1", "Ｐ００１ "],
        [7, "007", 7.0, "7.0"],
        ["Zoë A", "ZOE  A."],
    ):
        assert id_keys(pd.Series(same)).nunique() == 1
    different = ["1.1", "1.10", "11", "1-11", "11-1", "P10", "P1", "Q1", "0", "100"]
    assert id_keys(pd.Series(different)).nunique() == len(different)
    assert id_keys(pd.Series(["NA", " ", "-", "Unknown", None])).isna().all()
