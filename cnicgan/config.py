"""Every setting of a run. The defaults are the `compact` recipe's; `recipes` lays others over."""

from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field
from pydantic.fields import FieldInfo

from .errors import InputError, RunError
from .values import (
    BelowOne,
    Classes,
    Count,
    Counts,
    Inside,
    Integer,
    Name,
    Number,
    Positive,
    Share,
    Weight,
    as_list,
    as_number,
    as_split_names,
    as_text,
)

Settings = dict[str, Any]
"""Values by dotted name, such as `gan.aux_weight`."""


class Group(BaseModel):
    """Settings that belong together. Each field's docstring is its line in the reference."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            """A job's configuration lacks all settings that its id does not cover."""
            if name in type(self).model_fields:
                raise RunError(
                    f"the setting {name!r} of {type(self).__name__} is not in this job's id. "
                    "A part that reads it must list it in `uses`."
                )
            return super().__getattr__(name)


def added(default: Any) -> Any:
    """A setting that earlier runs lack. At its default it is left out of ids, so that theirs stand."""
    return Field(default, json_schema_extra={"as_before": True})


class ConvolutionalSettings(Group):
    widths: Counts = (16, 16, 32, 32, 64, 64)
    """Channels of each 3×3 convolution."""
    strides: Counts = (2, 1, 2, 1, 2, 1)
    """Stride of each convolution."""
    residual: bool = added(False)
    """A layer that keeps the shape of its input adds to it (He et al. 2016)."""


class DistPUSettings(Group):
    entropy_weight: Weight = 0.004
    """μ: the weight of `dist-pu`'s entropy on U."""


class VpuSettings(Group):
    mixup_weight: Weight = 0.03
    """λ: the weight of `vpu`'s mixup regulariser."""
    mixup_alpha: Positive = 0.3
    """Its mixtures are drawn from Beta(α, α)."""


class ClassifierSettings(VpuSettings, DistPUSettings, ConvolutionalSettings):
    architecture: str = added("convolutional")
    """The classifier's network: `convolutional`; `kernel`, on an encoder; or a plugin's."""
    cross_entropy: Literal["all", "positives"] = "all"
    """Logits in the cross-entropy on P: all K+1, as in Eq. 4, or the K positive ones."""
    estimator: str = added("nnpu")
    """The objective: `nnpu` as in Eq. 4, `upu`, [or another](method.md#objectives)."""
    weight_decay: Weight = added(0.0)
    """Decoupled, as in AdamW, on the weights that Adam trains. Biases and norms have none."""


class AugmentSettings(Group):
    rotation_degrees: Weight = 12.0
    """Largest rotation, either way."""
    zoom: BelowOne = 0.12
    """Largest change of scale."""
    shift: BelowOne = 0.08
    """Largest shift, as a share of the image's side."""
    mirror: bool = False
    """Mirror half of the images."""
    colour: Share = added(0.0)
    """Largest change of brightness, of contrast and of saturation."""
    hue: Share = added(0.0)
    """Largest turn of the hue, as a share of half the colour wheel."""
    grey: Share = added(0.0)
    """Share of the images that lose their colour."""
    cutout: BelowOne = added(0.0)
    """Side of a square that is blanked out, as a share of the image's side."""

    def weakened(self, factor: float) -> "AugmentSettings":
        limits = {name: factor * value for name, value in self if name != "mirror"}
        return self.model_copy(update=limits)


class EstimateSettings(Group):
    steps: Count = 500
    """Steps of each of the three networks behind `prior: estimate`."""


class PretrainSettings(Group):
    steps: Count = 600
    """Steps on the PU risk before the GAN starts (phase 1)."""
    learning_rate: Positive = 1e-3
    """Adam's learning rate in pretraining."""
    positive_batch: Count = 32
    """Images of P in a step."""
    unlabeled_batch: Count = 128
    """Images of U in a step."""
    augment: bool = False
    """Apply `augment` while pretraining."""
    balanced: Share = added(0.0)
    """Share of its steps, from the first, that weigh positives and negatives alike whatever π is."""
    decay: bool = added(False)
    """Lower the learning rate to zero, in a straight line."""
    muon_rate: Weight = added(0.0)
    """The learning rate of Muon, which then takes the convolutions over from Adam. 0 is no Muon."""
    average: BelowOne = added(0.0)
    """Decay of the EMA of the classifier's weights, which is the teacher and the result."""


class GanNetworkSettings(Group):
    generator_widths: Annotated[Counts, Field(min_length=2, max_length=2)] = (64, 32)
    """Channels at a quarter and at half of the image's side."""
    discriminator_widths: Counts = (32, 64, 64)
    """Channels of each stride-2 convolution, or the units of each layer of `dense`."""


class AdversarialSettings(Group):
    architecture: str = "projection"
    """The GAN's networks: `projection`; `concat` or `dense`, which concatenate y; or a plugin's."""
    loss: Literal["hinge", "wgan-gp"] = "hinge"
    """The adversarial loss."""
    penalty_weight: Weight = 10.0
    """Weight of the gradient penalty of `wgan-gp`."""
    penalty_covers: Literal["image", "image-and-label"] = added("image")
    """What it bounds the critic along."""
    feature_layers: Annotated[Integer, Field(ge=0)] = added(0)
    """A second D judges what this many frozen layers of the pretrained classifier see. 0 is none."""
    noisy_label: Literal["expected", "sampled"] = "expected"
    """Take the exact expectation over row y of C, or draw one label from it."""
    fresh_samples: bool = False
    """Draw z and y anew for D's step, G's step and phase 3, or share one batch."""


class GuidanceSettings(Group):
    """What the classifier tells any generative model."""

    aux_weight: Weight = 5.0
    """β in Eq. 8. 0 turns the auxiliary loss off."""
    aux_threshold: Share = 0.75
    """κ: the auxiliary loss is zero once the classifier agrees this much with y."""
    aux_start: Share = 0.15
    """Share of `steps` before the auxiliary loss starts."""
    mislabel: BelowOne = added(0.0)
    """Known noise: this share of the first, third, … class gets the next class's label."""
    mislabel_by: Literal["chance", "brightness"] = added("chance")
    """Which images those are: any, as Theorem 1 assumes, or the darkest of their class."""


class GanSettings(GanNetworkSettings, GuidanceSettings, AdversarialSettings):
    latent_size: Count = 128
    """Length of z."""
    batch_size: Annotated[Count, Field(ge=2)] = 64
    """Real images in a step, and generated ones."""
    learning_rate: Positive = 1e-3
    """Adam's learning rate, for both networks."""
    betas: tuple[BelowOne, BelowOne] = (0.0, 0.99)
    """Adam's betas, for both networks."""
    average: BelowOne = 0.99
    """Decay of the EMA of G's weights, which is what is evaluated. 0 is no EMA."""
    labels: Literal["shares", "uniform", "predicted"] = "shares"
    """Draw y by U's class shares, as Theorem 1 needs; uniformly, as Eq. 7 says; or as U is labelled."""


class RetrainSettings(Group):
    start: Share = 0.43
    """Share of `steps` before phase 3 starts. 1 turns it off."""
    every: Count = 1
    """L: GAN steps in a round, which ends with one step of the classifier."""
    learning_rate: Positive = 3e-4
    """Adam's learning rate in phase 3."""
    decay: bool = added(False)
    """Lower the learning rate to zero, in a straight line."""
    muon_rate: Weight = added(0.0)
    """Muon's learning rate in phase 3. 0 leaves the convolutions to Adam."""
    balanced: bool = added(False)
    """Weigh positives and negatives alike in the PU risk, as `pretrain.balanced` does."""
    risk_weight: Weight = 1.0
    """Weight of the PU risk on a real batch, beside generated images. Algorithm 1 has 0."""
    positive_batch: Count = 32
    """Images of P in that batch."""
    unlabeled_batch: Count = 128
    """Images of U in that batch."""
    confidence: BelowOne = added(0.0)
    """A generated image is left out if the classifier gives its label a lower probability."""
    augment: Literal["all", "generated", "none"] = "generated"
    """Where `augment` applies. A method without a GAN augments its real batch instead."""
    average: BelowOne = 0.0
    """Decay of the EMA of the classifier's weights, which labels U and is evaluated."""


class ConsistencySettings(Group):
    weight: Weight = added(0.0)
    """Weight of the loss that makes a `strong` augmentation of U keep its label. 0 is off."""
    start: Share = 0.2
    """Share of `pretrain.steps` before it starts. It goes on in phase 3."""
    slack: Share = added(1.0)
    """Share of U on which its teacher may contradict the classifier from before it. 1 is no limit."""
    batch_size: Count = 64
    """Images of U in a step."""
    temperature: Positive = 0.5
    """Divides the teacher's logits. The lower, the closer to hard labels."""
    alignment: Weight = 6.0
    """How hard the teacher's labels are pulled to the expected class shares of U. 0 is off."""


class NeighbourSettings(Group):
    count: Annotated[Integer, Field(ge=0, le=100)] = added(0)
    """Nearest images of U that give [a second opinion](method.md#a-second-opinion) on each. 0 is off."""
    upright: bool = False
    """Compare images centred and without their slant. For light shapes on a dark ground."""
    least_agreement: Share = 0.5
    """If they agree less with the pretrained classifier (Cohen's κ), that classifier stays."""
    least_unlabeled: Count = 1000
    """It also stays if U has fewer images, counting those that a hold-out takes."""
    hops: Annotated[Integer, Field(ge=0, le=1000)] = 3
    """How many times the classifier's labels pass from each image to its neighbours."""
    own_weight: Share = 0.2
    """Share of its own first label that an image takes back at each hop."""
    students: Annotated[Count, Field(le=20)] = 1
    """How many students learn the spread labels in turn. Each is the teacher of the next."""
    student_length: Annotated[Positive, Field(le=1000)] = 1.0
    """Steps of each, as a multiple of `pretrain.steps`. They have pretraining's optimiser."""
    student_batch: Annotated[Count, Field(ge=2)] = 128
    """Images in a student's step."""
    student_augment: Share = 0.5
    """Multiplies the limits of `augment` for images with spread labels, also in phase 3."""


class OracleSettings(Group):
    widths: Counts = (16, 16, 32, 32, 64, 64)
    """Channels of the fully supervised network that judges generated images."""
    strides: Counts = (2, 1, 2, 1, 2, 1)
    """Stride of each convolution."""
    steps: Count = 3000
    """Its training steps, of 128 images each."""
    mirror: bool = False
    """Mirror half of its training images."""


class EvaluationSettings(Group):
    samples: Annotated[Count, Field(ge=100)] = 50_000
    """Generated images behind each Inception Score."""
    curve_points: Count = 10
    """Measurements along the run, after the one at its start."""


class RunConfig(Group):
    dataset: str = "digits"
    """A built-in's name, a plugin's, or the path of a folder of images, a .npz or a .parquet."""
    image_size: Annotated[Integer, Field(ge=8, le=128, multiple_of=4)] | None = None
    """The side that a folder's images are scaled to. By default their own, up to 64."""
    image_fit: Literal["squash", "pad", "crop"] = added("squash")
    """How a folder's images that are not square are made so."""
    unlabeled: Annotated[Literal[False] | str | None, BeforeValidator(as_text)] = added(None)
    """The label that marks an image of your data as unlabeled, if not -1. With `false` none does."""
    splits: Annotated[Literal[False] | tuple[Name, ...] | None, BeforeValidator(as_split_names)] = (
        added(None)
    )
    """Your data's [training and test split](data.md#splits). With `false` it has none."""
    encoder_size: Annotated[Integer, Field(ge=16, le=1024)] | None = added(None)
    """The side at which the encoder of `fit` or of the estimator sees images."""
    method: str = "cni-cgan"
    """`cni-cgan`, [a baseline](method.md#methods), or a plugin's."""
    recipe: str = "compact"
    """The set of defaults: `compact`, `literal`, `best`, `large`, the earlier `large-2`, or a file."""
    budget: Annotated[Number, Field(ge=0.001, le=10_000)] = added(1.0)
    """Compute, as a multiple of the recipe's. It scales the default lengths, widths and EMAs."""
    seed: Annotated[Integer, Field(ge=0, lt=2**63)] = 0
    """Seeds the split, the weights and every batch."""
    steps: Count = 3500
    """Alternating steps. The `start` settings are shares of it."""
    positive_classes: Classes = ()
    """By number or name. The data set has a default."""
    merge_positives: bool = False
    """Treat all positive classes as one (K = 1)."""
    positive_rate: Annotated[float, BeforeValidator(as_number)] = 0.002
    """Size of P, as a share of the training set."""
    positive_count: Integer | None = None
    """Size of P in images, in place of `positive_rate`."""
    positive_counts: Annotated[tuple[Count, ...], BeforeValidator(as_list)] = added(())
    """Size of P for each positive class, in the data set's order, in place of those two."""
    positive_bias: Annotated[Number, Field(ge=-50, le=50)] = added(0.0)
    """A class's easiest image is e^this times as likely to be labelled as its hardest."""
    negative_classes: Classes = added(())
    """The classes that U's negatives come from. By default all that are not positive."""
    test_negative_classes: Classes = added(())
    """The same for the test set, whatever U has."""
    unlabeled_type: Literal["all", "type1", "type2", "custom"] = "all"
    """Class shares of U: the training set's; equal; half negatives; or set by the next two."""
    unlabeled_shares: Annotated[tuple[Weight, ...], BeforeValidator(as_list)] = added(())
    """A weight for each positive class, in the data set's order, and one for the negatives."""
    negative_share: Inside | None = None
    """Share of negatives in U. The positive classes divide the rest equally."""
    unlabeled_size: Annotated[int | float | None, BeforeValidator(as_number)] = None
    """Size of U, in images or as a share of the training set. By default the largest possible."""
    prior: Inside | Literal["estimate"] | None = added(None)
    """The π that the learner is told, right or wrong, or `estimate`. By default the true one."""
    prior_shares: (
        Literal["labelled", "true", "estimate"]
        | Annotated[tuple[Positive, ...], BeforeValidator(as_list)]
    ) = added("labelled")
    """How π is divided among the classes: as P is, as U truly is, by `estimate`, or by weights."""
    holdout: Annotated[Number, Field(ge=0, le=0.5)] = added(0.0)
    """Share of the training images kept out of P and U, for a search to score on."""
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    """`auto` is bfloat16 where the hardware is faster in it, and float32 elsewhere."""
    threads: Annotated[Count, Field(le=1024)] = added(1)
    """CPU threads of a run. A setting, because it changes how sums are rounded."""

    classifier: ClassifierSettings = ClassifierSettings()
    augment: AugmentSettings = AugmentSettings()
    strong: AugmentSettings = AugmentSettings()
    estimate: EstimateSettings = EstimateSettings()
    pretrain: PretrainSettings = PretrainSettings()
    neighbours: NeighbourSettings = NeighbourSettings()
    gan: GanSettings = GanSettings()
    retrain: RetrainSettings = RetrainSettings()
    consistency: ConsistencySettings = ConsistencySettings()
    oracle: OracleSettings = OracleSettings()
    evaluation: EvaluationSettings = EvaluationSettings()
    groups: dict[str, Any] = {}
    """The groups that the run's parts bring, by name."""

    @property
    def positive_class_count(self) -> int:
        """K. The negative class has this index."""
        return 1 if self.merge_positives else len(self.positive_classes)

    def step_at(self, share: float) -> int:
        return round(share * self.steps)


@cache
def fields_of(group: type[Group], prefix: str = "") -> dict[str, FieldInfo]:
    """A group's settings by dotted name."""
    found: dict[str, FieldInfo] = {}
    for name, field in group.model_fields.items():
        if isinstance(field.default, Group):
            found |= fields_of(type(field.default), f"{prefix}{name}.")
        elif group is not RunConfig or name != "groups":
            found[prefix + name] = field
    return found


AS_BEFORE: Settings = {
    name: field.default
    for name, field in fields_of(RunConfig).items()
    # `strong` shares its fields with `augment`, but has had all of them from the start.
    if field.json_schema_extra and not name.startswith("strong.")
}
"""What a stored run had for each `added` setting that its record lacks."""


def reaches(settings: Mapping[str, Any], start: str) -> bool:
    """Whether a run has any step from the share that the setting `start` gives."""
    return round(settings[start] * settings["steps"]) < settings["steps"]


def check_layers(group: str, widths: tuple[int, ...], strides: tuple[int, ...]) -> None:
    if len(widths) != len(strides):
        raise InputError(
            f"{group}.widths has {len(widths)} layers and {group}.strides has {len(strides)}. "
            "Give one stride for each width."
        )


def frozen(value: Any) -> Any:
    """A setting's value with tuples for lists, so that it can be hashed."""
    return tuple(map(frozen, value)) if isinstance(value, list | tuple) else value
