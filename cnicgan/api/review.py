"""review.html: what a model has found in the user's images and labels."""

import base64
import io
from pathlib import Path
from typing import NamedTuple

import jinja2
import numpy as np
from PIL import Image

from ..data.folders import ImageFolder
from ..data.pictures import read_square
from ..data.split import relabelling
from ..execution.stored_run import StoredRun
from ..planning.settings import as_config
from .summary import summary_of

REVIEW, REVIEW_MARK = "review.html", b"<title>cnicgan: review</title>"
IN_A_GROUP, NEXT_BEST, THUMBNAIL_SIDE = 20, 50, 96
# The page stays small however many classes there are.
MOST_THUMBNAILS = 1500


class Thumbnail(NamedTuple):
    path: str
    """From the folder of the images."""
    jpeg: str
    caption: str


def review_page(run: StoredRun, images: ImageFolder, chances: np.ndarray) -> bytes:
    """`chances` are the model's probabilities for the training images."""
    dataset, names, predicted = images.dataset, run.classes, chances.argmax(1)
    folder, negatives_in = Path(images.layout.folder), images.layout.negatives_in
    assert negatives_in
    is_unlabeled = dataset.train_labels == len(images.info.class_names) - 1
    is_unlabeled[list(dataset.known_negatives)] = False
    unlabeled, most = (
        np.flatnonzero(is_unlabeled),
        min(IN_A_GROUP, max(1, MOST_THUMBNAILS // (5 * len(names)))),
    )

    def shown(index: int, caption: str) -> Thumbnail:
        file, picture = images.files[index], io.BytesIO()
        square = read_square(file, THUMBNAIL_SIDE, images.info.scale, "pad")
        Image.fromarray(square).save(picture, "JPEG", quality=85)
        path = _as_text(Path(str(file)).relative_to(folder))
        return Thumbnail(path, base64.b64encode(picture.getvalue()).decode(), caption)

    def guessed(indices: np.ndarray) -> list[Thumbnail]:
        return [shown(i, f"{names[predicted[i]]} {chances[i].max():.0%}") for i in indices]

    classes = []
    for label, name in enumerate(names[:-1]):
        found = unlabeled[predicted[unlabeled] == label]
        found = found[np.argsort(-chances[found, label], kind="stable")]
        surest, borderline = guessed(found[:most]), guessed(found[most:][-most:])
        missed = unlabeled[predicted[unlabeled] != label]
        missed = missed[
            np.argsort(-chances[missed, label], kind="stable")[: NEXT_BEST * most // IN_A_GROUP]
        ]
        groups = {"surest": surest, "borderline": borderline}
        groups["next_best"] = [shown(i, f"{name} {chances[i, label]:.0%}") for i in missed]
        left_off = len(found) - len(surest) - len(borderline)
        classes.append({"name": name, "count": len(found), "left_off": left_off, **groups})

    labels = relabelling(as_config(run.settings, ()), len(images.info.class_names))[
        dataset.train_labels
    ]
    doubted = run.record.get("doubted")
    if doubted is None:  # A network knows its few labels by heart, so it doubts only the worst.
        of_label = np.where(labels < len(names) - 1, chances[np.arange(len(labels)), labels], 1)
        doubted = [
            (index, of_label[index])
            for index in np.argsort(of_label)[:most]
            if predicted[index] != labels[index] and of_label[index] < 1
        ]
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    page = templates.get_template("review.html.jinja").render(
        summary=list(summary_of(run.record)),
        folder=_as_text(folder.absolute()),
        negatives_in=_as_text(negatives_in.absolute()),
        by_table=negatives_in.is_file(),
        classes=classes,
        unlabeled=len(unlabeled),
        doubted=[
            shown(i, f"labelled {names[labels[i]]}, {chance:.0%}")
            for i, chance in doubted[: 2 * most]
        ],
    )
    return page.encode()


def _as_text(path: Path) -> str:
    return str(path).encode(errors="backslashreplace").decode()
