"""Rebuild data/results/calcification_*.csv: the finder's marks on mini-MIAS, and their scores.

python scripts/score_calcifications.py all-mias.tar.gz
"""

import sys

import pandas as pd
from tqdm import tqdm

from mammocad import read_image
from mammocad.datasets.films import marked, read_films
from mammocad.evaluation.froc import detection_scores
from mammocad.evaluation.hits import judge_marks
from mammocad.io.locations import bundled
from mammocad.io.results import save_result
from mammocad.models.calcifications import find_calcifications

marks, films, truth = [], [], {}
for film in tqdm(read_films(sys.argv[1]).films):
    label, clusters = marked(film, "calcification")
    truth[film.image] = clusters, film.spacing
    marks.append(find_calcifications(read_image(film.path), film.spacing).assign(image=film.image))
    films.append((film.image, film.patient, label.replace("calcification", "mass"), len(clusters)))
marks = judge_marks(pd.concat(marks, ignore_index=True), truth).round(5)
films = pd.DataFrame(films, columns=["image", "patient", "label", "masses"])
scores = detection_scores(marks, films, rates=[0.25, 0.5, 1, 2], false_on="normal")
scores = scores[scores.measure != "auc_abnormal"].replace({"auc_mass": "auc_calcification"})

for name, table, description in [
    ("marks", marks, "The finder's marks on mini-MIAS; `mass` is the cluster hit, or -1."),
    ("films", films, "The films of mini-MIAS; here `mass` stands for a cluster of calcifications."),
    ("scores", scores, "Clusters found on mini-MIAS, by false marks on a normal film."),
]:
    command = "python scripts/score_calcifications.py all-mias.tar.gz"
    folder = bundled("data", "results")
    save_result(table, f"calcification_{name}", folder, description=description, command=command)
print(scores.round(3))
