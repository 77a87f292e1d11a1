"""COCO JSON: images, with a box and perhaps polygons for each annotation."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import pandas as pd

from mammocad.datasets.geometry import outlined
from mammocad.datasets.vocabulary import PATIENT, identifies
from mammocad.io.cells import check_limits


def read(path: Path) -> pd.DataFrame:
    """A row for each annotation, labelled by its category, and a normal one for a bare image."""
    try:
        check_limits(size=path.stat().st_size)
        content = json.loads(path.read_bytes())
        names = {
            str(k["id"]): str(k["name"] or k["id"]).strip() for k in content.get("categories", [])
        }
        found, rows = defaultdict(list), []
        for one in content.get("annotations", []):
            label = names[str(one["category_id"])] if names else one["category_id"]
            found[str(one["image_id"])].append({"label": label} | _place(one))
        bare = {"label": "normal"} if found else {}
        for image in content["images"]:
            film = {"image": image["file_name"]}
            film |= {name: value for name, value in image.items() if identifies(name) == PATIENT}
            size = {f"image_{side}": image.get(side) or None for side in ("width", "height")}
            rows += [film | place | size for place in found.pop(str(image["id"]), [bare])]
        if found or len({str(image["id"]) for image in content["images"]}) < len(content["images"]):
            raise ValueError("each image_id must be the id of exactly one image")
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(f"{path} is damaged, or is not COCO JSON ({error!r}).") from None
    table = pd.DataFrame(rows)
    table.attrs = {"dataset": "COCO", "notes": ["This is COCO JSON. A bare image is normal."]}
    if any(isinstance(one.get("segmentation"), dict) for one in content.get("annotations", [])):
        table.attrs["notes"].append("For a run-length mask, its box is used.")
    return table


def _place(annotation: dict[str, Any]) -> dict[str, Any]:
    polygons = annotation.get("segmentation")
    place = outlined(polygons) if isinstance(polygons, list) and any(polygons) else {}
    if annotation.get("bbox") or not place:
        left, top, width, height = map(float, annotation["bbox"])
        place |= {"x": left + width / 2, "y": top + height / 2, "width": width, "height": height}
    return place
