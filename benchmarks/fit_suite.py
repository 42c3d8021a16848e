"""`cnicgan fit` beside two short scikit-learn rivals on the same features.

    python benchmarks/fit_suite.py CACHE [--half tuning] [--encoder NAME] [--size N] [--source NAME]

Each task is drawn three times. The score is macro F1 over the positive classes, on the unlabeled
images. It is also taken with copies, with turned copies, and with the first class absent from U.
CACHE is a folder for the images and their features, which take some minutes the first time.
"""

import argparse
import itertools
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from fit_tasks import TASKS, burst_of, pool_of, turns_of
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.preprocessing import normalize

from cnicgan.data.pictures import read_square
from cnicgan.encoded.copies import THUMBNAIL_SIDE, same_pictures
from cnicgan.encoded.encoder import DEFAULT_ENCODER, load_encoder
from cnicgan.encoded.features import FeatureCache, content_of
from cnicgan.encoded.fitting import fit_kernel_classifier
from cnicgan.encoded.kernel import KernelFeatures
from cnicgan.nn.classifiers import Classifier
from cnicgan.nn.hardware import CPU
from cnicgan.randomness import stream

SEEDS = (100, 101, 102)
LABELLED_NEXT = 50
BURSTS = 8
"""So many labelled images of each class come with two more shots."""
TURNED = 25
"""So many labelled images of each class come with their quarter turns and their mirror image."""
# Each rival's best of 0.01 and 1 on standardised features, and of 1 and 30 on unit vectors, on the
# tuning half.
ELKAN_NOTO_C, BAGGING_C, BAGS = 0.01, 30, 15


def elkan_noto(positives, unlabeled, random):
    """Elkan and Noto 2008: P against U, divided by the mean probability of held-out positives."""
    every = np.vstack([positives, unlabeled])
    (held, kept), unlabeled = (
        np.split((positives - every.mean(0)) / every.std(0), [len(positives) // 4]),
        (unlabeled - every.mean(0)) / every.std(0),
    )
    model = against(kept, unlabeled, ELKAN_NOTO_C)
    return model.predict_proba(unlabeled)[:, 1] / model.predict_proba(held)[:, 1].mean()


def bagging(positives, unlabeled, random):
    """Mordelet and Vert 2014: P against as many draws from U, averaged where an image was not drawn."""
    positives, unlabeled = (normalize(rows - unlabeled.mean(0)) for rows in (positives, unlabeled))
    votes = np.empty((BAGS, len(unlabeled)))
    for vote in votes:
        drawn = random.choice(len(unlabeled), len(positives))
        vote[:] = against(positives, unlabeled[drawn], BAGGING_C).predict_proba(unlabeled)[:, 1]
        vote[drawn] = np.nan
    return np.nanmean(votes, 0)


def against(positives, negatives, strength):
    labels = np.repeat([1, 0], [len(positives), len(negatives)])
    return LogisticRegression(C=strength, max_iter=300).fit(
        np.vstack([positives, negatives]), labels
    )


def fitted(labelled, unlabeled, negatives=(), shares=None, pictures=None):
    """What `fit` does once it has the features. Returns its estimates, and its probabilities."""
    positives, labels = (
        np.vstack(labelled),
        np.repeat(range(len(labelled)), list(map(len, labelled))),
    )
    size, given = positives.shape[1], () if shares is None else (shares.sum(), shares)
    classifier = Classifier(KernelFeatures(size), (size,), len(labelled) + 1).requires_grad_(False)
    p, u, n = (
        torch.tensor(np.reshape(rows, (-1, size)), dtype=torch.float32)
        for rows in (positives, unlabeled, negatives)
    )
    found = fit_kernel_classifier(
        classifier, p, labels, u, n, stream(0, "spies"), *given, pictures=pictures
    )
    return found.classes, classifier(u).softmax(1).numpy()


def after_labelling(chosen, labelled, unlabeled, truth):
    """The predictions for U once these of it have their true labels, and the rest is fitted again."""
    rest, predicted = np.delete(np.arange(len(truth)), chosen), truth.copy()
    *more, negatives = (unlabeled[chosen[truth[chosen] == c]] for c in range(len(labelled) + 1))
    labelled = [np.vstack(pair) for pair in zip(labelled, more, strict=True)]
    predicted[rest] = fitted(labelled, unlabeled[rest], negatives)[1].argmax(1)
    return predicted


def pictures_of(files):
    """Which of the labelled files, given by class, `fit` takes for turns of one picture."""
    thumbnails = np.stack([read_square(file, THUMBNAIL_SIDE) for file in itertools.chain(*files)])
    labels = np.repeat(range(len(files)), list(map(len, files)))
    return same_pictures(thumbnails, labels)


def trial(labelled, pictures, unlabeled, truth, random, relabel):
    """A row of scores, and whether each stated range holds."""
    classes = len(labelled)

    def f1(predicted, among=slice(None)):
        return f1_score(
            truth[among], predicted[among], labels=range(classes), average="macro", zero_division=0
        )

    shares = np.bincount(truth)[:classes] / len(truth)
    estimates, chances = fitted(labelled, unlabeled, pictures=pictures)
    predicted, sure = chances.argmax(1), chances.max(1) > 0.99
    row = {
        "fit": f1(predicted),
        "fit, true shares": f1(fitted(labelled, unlabeled, shares=shares)[1].argmax(1)),
    }
    for name, rival in {"Elkan–Noto": elkan_noto, "bagging": bagging}.items():
        scores = [rival(rows, unlabeled, random) for rows in labelled]
        row[name] = f1(np.argmax([*scores, np.full(len(truth), 0.5)], 0))
    row["π / true π"] = sum(one.share[0] for one in estimates) / shares.sum()

    # Three ways to spend the same effort on labelling more.
    finds, ordered = np.flatnonzero(predicted < classes), np.sort(chances)
    looked_at = random.permutation(finds)[:LABELLED_NEXT]
    ways = {
        "least sure": np.argsort(ordered[:, -1] - ordered[:, -2])[:LABELLED_NEXT],
        "random": random.permutation(len(truth))[:LABELLED_NEXT],
        "wrong finds": looked_at[truth[looked_at] == classes],
    }
    for way, chosen in ways.items() if relabel else ():
        untouched = np.delete(np.arange(len(truth)), chosen)
        after = after_labelling(chosen, labelled, unlabeled, truth)
        row[f"gain, {way}"] = f1(after) - row["fit"]
        row[f"gain elsewhere, {way}"] = f1(after, untouched) - f1(predicted, untouched)
    counts = {
        "errors": np.sum(predicted != truth),
        "sure": sure.sum(),
        "sure errors": np.sum(sure & (predicted != truth)),
    }
    return row, counts, list(ranges_of(estimates, predicted, truth))


def album_trial(labelled, bursts, unlabeled, truth):
    """The same task as real albums have it. Scores are over the images that all of them share."""
    classes, size, row, ranges = len(labelled), len(truth), {}, []
    labels = np.repeat(range(classes), list(map(len, labelled)))
    albums = {
        "copied from U": (labelled, np.vstack([unlabeled, *labelled]), np.append(truth, labels)),
        "with bursts": (list(map(np.vstack, zip(labelled, bursts, strict=True))), unlabeled, truth),
    }
    for name, (positives, heap, classes_in_heap) in albums.items():
        estimates, chances = fitted(positives, heap)
        predicted = chances.argmax(1)
        row[name] = f1_score(truth, predicted[:size], labels=range(classes), average="macro")
        ranges += [
            r | {"of": f"{r['of']}, {name}"}
            for r in ranges_of(estimates, predicted, classes_in_heap)
        ]
    estimates, chances = fitted(labelled, unlabeled[truth != 0])
    row["absent: said so"] = estimates[0].share[0] == 0
    row["absent: finds"] = np.sum(chances.argmax(1) == 0)
    return row, ranges


def turned_trial(labelled, pictures, unlabeled, truth):
    """`labelled` has the turned copies too. They are looked for, and then taken as new images."""
    classes, row = len(labelled), {}
    for name, known in {"turns not looked for": None, "with turns": pictures}.items():
        estimates, chances = fitted(labelled, unlabeled, pictures=known)
        predicted = chances.argmax(1)
        row[name] = f1_score(truth, predicted, labels=range(classes), average="macro")
        row[f"π / true π, {name}"] = sum(e.share[0] for e in estimates) / np.mean(truth < classes)
    return row, [r | {"of": f"{r['of']}, {name}"} for r in ranges_of(estimates, predicted, truth)]


def ranges_of(estimates, predicted, truth):
    for label, estimate in enumerate(estimates):
        hits = np.sum((predicted == label) & (truth == label))
        true = (
            np.mean(truth == label),
            hits / max(1, np.sum(predicted == label)),
            hits / np.sum(truth == label),
        )
        for name, value, (_, low, high) in zip(estimate._fields, true, estimate, strict=True):
            yield {"of": name, "holds": low - 1e-4 <= value <= high + 1e-4, "width": high - low}


def features_by_file(files, cache, file):
    contents = {content_of(path): path for path in files}
    if contents.keys() - cache.known.keys():
        cache.encode(contents, CPU, lambda *_: None, lambda part: None)
        file.write_bytes(cache.dump(list(cache.known)))
    return {path: cache.known[content_of(path)] for path in files}


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("cache", type=Path)
    parser.add_argument("--half", choices=TASKS, default="reported")
    parser.add_argument("--encoder", default=DEFAULT_ENCODER)
    parser.add_argument("--size", type=int)
    parser.add_argument("--source", action="append")
    asked = parser.parse_args()
    cache = FeatureCache(load_encoder(asked.encoder, asked.size), (), "squash")
    cache.load([file := asked.cache / f"{cache.key}.safetensors"])

    tasks = [task for task in TASKS[asked.half] if not asked.source or task.source in asked.source]
    pools = {source: pool_of(source, asked.cache) for source in {task.source for task in tasks}}
    draws = [(task, s, *task.draw(pools[task.source], s)) for task in tasks for s in SEEDS]
    in_bursts = {path for *_, labelled, _ in draws for files in labelled for path in files[:BURSTS]}
    shots = {path: burst_of(path, asked.cache) for path in in_bursts}
    turned = {path for *_, labelled, _ in draws for files in labelled for path in files[:TURNED]}
    turns = {path: turns_of(path, asked.cache) for path in turned}
    drawn = [path for *_, labelled, truth in draws for path in itertools.chain(*labelled, truth)]
    copies = itertools.chain(*shots.values(), *turns.values())
    features = features_by_file([*drawn, *copies], cache, file)

    def features_of(files):
        return np.array([features[path] for path in files])

    rows, counts, ranges = [], Counter(), []
    for task, seed, labelled, classes in draws:
        known, unlabeled = list(map(features_of, labelled)), features_of(classes)
        truth, random = np.array(list(classes.values())), np.random.default_rng(seed)
        relabel = asked.half == "reported"
        row, counted, ranged = trial(
            known, pictures_of(labelled), unlabeled, truth, random, relabel
        )
        bursts = [[s for path in files[:BURSTS] for s in shots[path]] for files in labelled]
        as_album, of_album = album_trial(known, list(map(features_of, bursts)), unlabeled, truth)
        more = [files + [t for path in files[:TURNED] for t in turns[path]] for files in labelled]
        with_turns, of_turns = turned_trial(
            list(map(features_of, more)), pictures_of(more), unlabeled, truth
        )
        rows.append({"task": task.title, **row, **as_album, **with_turns})
        counts.update(counted)
        ranges += ranged + of_album + of_turns

    table = pd.DataFrame(rows).set_index("task")
    means = table.groupby("task", sort=False).mean()
    print(pd.concat([means, table.mean().to_frame("mean").T]).round(3).to_string())
    for column in table.filter(like="π / true π"):
        near = table[column].between(1 / 1.5, 1.5)
        print(f"{column}: within a factor of 1.5 in {near.sum()} of {len(near)} draws.")
    print(
        "Above 0.99: {sure:,} predictions, and {sure errors:,} of the {errors:,} errors.".format(
            **counts
        )
    )
    print(pd.DataFrame(ranges).groupby("of").agg(["mean", "size"]).round(2).to_string())


if __name__ == "__main__":
    main()
