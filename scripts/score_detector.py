"""Rebuild what notebooks 11 and 15 read beside the tables of ``mammocad train-detector``.

python scripts/score_detector.py all-mias.tar.gz cbis.csv cbis_test.csv inbreast.csv

Nothing is fitted here: the shipped detector is only applied.
"""

import sys

import pandas as pd

from mammocad import detect, extract_features, froc, read_image
from mammocad.datasets.films import marked, read_films
from mammocad.features.spots import candidate_table, masses_hit, training_targets
from mammocad.io.locations import bundled
from mammocad.io.output import write_table
from mammocad.io.results import save_result

LESSON_FILMS = 300
LESSON_COLUMNS = [
    *("x_mm", "y_mm", "radius_mm", "context_convergence", "context_log_radius"),
    *("context_skin_distance", "context_brightness_rank", "ring_contrast", "ring_inflow_rim"),
    *("ring_least_inflow_rim", "ring_edge_weakest", "ring_roughness_body"),
    *("ring_fine_texture_core", "ring_fine_radial_lines_halo", "ring_fine_parallel_lines_body"),
]


def lesson_rows(film):
    table, masses = candidate_table(read_image(film.path), film.spacing), marked(film)[1]
    truth = {"target": training_targets, "mass": masses_hit}
    truth = {name: rule(table, masses, film.spacing) for name, rule in truth.items()}
    return table[LESSON_COLUMNS].astype(float).round(2).assign(**truth, image=film.image)


def scores(name, manifest, alone, false_on):
    marks = detect(manifest, alone=alone)
    assert not marks.attrs["failures"]
    table = froc(marks, manifest, false_on=false_on)[["measure", "value", "low", "high"]]
    return table.round(4).assign(tested_on=name, alone=alone, false_on=false_on)


if __name__ == "__main__":
    mias, cbis, cbis_test, inbreast = sys.argv[1:]
    findings = extract_features(mias, "findings")
    write_table(findings.round(4), bundled("data", "mias_findings.csv"))

    lesson = pd.concat(map(lesson_rows, read_films(cbis).films[:LESSON_FILMS]))
    write_table(lesson, bundled("data", "cbis_candidates.csv"))

    runs = [("CBIS-DDSM test split", cbis_test, alone, "all") for alone in (False, True)]
    runs += [("INbreast", inbreast, True, false_on) for false_on in ("all", "normal")]
    save_result(
        pd.concat([scores(*run) for run in runs]).set_index(["tested_on", "alone", "false_on"]),
        "detection_test_scores",
        bundled("data", "results"),
        description="The shipped mass detector on two sets that were kept for scoring only.",
        command="python scripts/score_detector.py MIAS CBIS CBIS_TEST INBREAST",
    )
