"""Figure 1: how the classifier and the GAN feed each other."""

from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch

from ..figures.style import house_style, look

NETWORK, DATA, MATRIX = "#D6E8F5", "white", "#FBE3CF"
WIDTH, HEIGHT = 1.95, 0.8

BOXES = {
    "P": (1.0, 4.5, "Labelled\npositives P", DATA),
    "U": (1.0, 3.1, "Unlabeled\nimages U", DATA),
    "f": (5.0, 3.8, "PU classifier f", NETWORK),
    "real": (9.8, 3.8, "Image x of U,\nlabel f(x)", DATA),
    "z": (1.0, 1.6, "Noise z", DATA),
    "y": (1.0, 0.2, "Label y", DATA),
    "G": (3.4, 1.6, "Generator G", NETWORK),
    "image": (5.8, 1.6, "Image G(z, y)", DATA),
    "C": (7.4, 0.2, "Confusion\nmatrix C", MATRIX),
    "fake": (9.8, 1.2, "Image G(z, y),\nnoisy label ỹ", DATA),
    "D": (11.7, 2.5, "Discriminator D", NETWORK),
}
FORWARD = [
    *(("P", "f"), ("U", "f"), ("f", "real"), ("real", "D"), ("z", "G"), ("y", "G")),
    *(("G", "image"), ("y", "C"), ("image", "fake"), ("C", "fake"), ("fake", "D")),
]
# What makes the two sides reciprocal, with each arrow's bend.
FEEDBACK = [("image", "f", 0.0), ("f", "G", 0.0), ("f", "C", -0.45)]
NOTES = [
    (3.0, 4.6, "1. PU risk (Eq. 4)", False),
    (11.85, 3.6, "2. Adversarial\nloss (Eq. 7, 8)", False),
    (3.25, 2.6, "Auxiliary\nloss", True),
    (6.1, 2.5, "3. Retrain\non y", True),
    (8.3, 2.6, "Estimate C from\nf(G(z, y)) (Eq. 6)", True),
]


@house_style()
def figure1() -> Figure:
    """The architecture."""
    figure = Figure((5.5, 2.5))
    axis = figure.add_axes((0, 0, 1, 1), xlim=(-0.2, 12.8), ylim=(-0.4, 5.1))
    axis.set_axis_off()
    patches, accent = {}, look("cni-cgan").color
    for name, (x, y, label, fill) in BOXES.items():
        corner = (x - WIDTH / 2, y - HEIGHT / 2)
        box = FancyBboxPatch(
            corner, WIDTH, HEIGHT, "round,pad=0,rounding_size=0.12", fc=fill, ec="k", lw=0.6
        )
        patches[name] = axis.add_patch(box)
        axis.text(x, y, label, ha="center", va="center")
    arrows = [(*ends, 0.0, "black", "-") for ends in FORWARD]
    for start, end, bend, color, dashes in arrows + [(*a, accent, "--") for a in FEEDBACK]:
        arrow = FancyArrowPatch(
            BOXES[start][:2],
            BOXES[end][:2],
            patchA=patches[start],
            patchB=patches[end],
            arrowstyle="-|>",
            connectionstyle=f"arc3,rad={bend}",
            mutation_scale=8,
            color=color,
            linestyle=dashes,
            linewidth=0.8,
        )
        axis.add_patch(arrow)
    for x, y, note, feedback in NOTES:
        axis.text(x, y, note, ha="center", va="center", color=accent if feedback else "black")
    return figure
