"""Methods as subclasses."""

import ast
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import TINY, finish, job_for, new_task
from torch import nn

import cnicgan
from cnicgan import CniCgan, InputError, Method, RunError, check_method, register
from cnicgan.parts.plugins import load_plugins
from cnicgan.storage.formats import load_arrays

EXAMPLES = Path(__file__).parents[2] / "docs/examples"


def weights_of(method, **given):
    arrays = load_arrays(finish(new_task(job_for(**TINY | given, method=method))).weights)[0]
    return {name: array.tobytes() for name, array in arrays.items()}


def test_a_subclass_with_a_new_name_and_settings_gives_cni_cgans_numbers():
    @register
    class Same(CniCgan):
        name = group = "same"

        class Settings(cnicgan.Group):
            unused: int = 1

    given = {"confusion.momentum": 0.5}
    assert weights_of("same", **given) == weights_of("cni-cgan", **given) != weights_of("same")


@pytest.mark.parametrize("name", ["most-real", "soft-labels", "split-negatives", "flow-matching"])
def test_each_example_keeps_the_contract_and_imports_only_public_names(name):
    check_method(name, plugins=[file := EXAMPLES / f"{name}.py"])
    assert weights_of(name) != weights_of("cni-cgan")
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("cnicgan"):
            assert node.module == "cnicgan"


@pytest.mark.parametrize("network", ["generator", "discriminator", "classifier"])
def test_a_loss_with_state_of_its_own_is_trained_checkpointed_and_logged(network):
    @register
    class Extra(CniCgan):
        name = "extra"

        def set_up(self):
            self.head, self.mean = nn.Linear(1, 1), torch.zeros(())

        def _loss(self, values):
            self.mean = 0.5 * self.mean + 0.5 * values.mean().detach()
            self.run.log("tiny", 1e-7 * self.head.weight)
            return (self.head(values.reshape(-1, 1)) - self.mean - 1).square().mean()

        def generator_loss(self, real, fake):
            extra = self._loss(fake.logits) if network == "generator" else 0
            return super().generator_loss(real, fake) + extra

        def discriminator_loss(self, real, fake):
            scores = self.run.realness(real.images, real.labels)
            extra = self._loss(scores) if network == "discriminator" else 0
            return super().discriminator_loss(real, fake) + extra

        def classifier_terms(self, fake):
            extra = self.run.term(fake.images, lambda outputs: self._loss(outputs.features))
            return super().classifier_terms(fake) + [extra] * (network == "classifier")

    check_method("extra")
    task = new_task(job_for(**TINY, method="extra"))
    start = task.training.method.head.weight.item()
    assert 0 < abs(finish(task).findings["curves"][-1]["tiny"]) < 1e-6
    assert task.training.method.head.weight.item() != start


def test_set_up_can_use_what_the_manual_says_and_parameters_learn_at_the_gans_rate():
    @register
    class Projected(Method):
        name = "projected"

        def set_up(self):
            run = self.run
            assert run.classify(run.unlabeled_sample(3)).shape == (3, run.shape.classes)
            self.head = nn.Linear(run.feature_width, 1)

        def classifier_terms(self, fake):
            return [self.run.term(fake.images, lambda outputs: self.head(outputs.features).mean())]

    given = {"retrain.start": 0, "gan.learning_rate": 0.125}
    task = new_task(job_for(**TINY | given, method="projected"))
    before = (bias := task.training.method.head.bias).item()
    task.advance()
    assert before - bias.item() == pytest.approx(0.125)  # Adam's first step is its rate.


def test_the_contract_finds_state_that_no_checkpoint_has():
    @register
    class Counting(Method):
        name, steps = "counting", 0

        def weigh(self, fake):
            self.steps += 1
            return fake.labels < self.steps

    with pytest.raises(RunError, match="ends otherwise when it is resumed"):
        check_method("counting")


@pytest.mark.parametrize("noisy_label", ["expected", "sampled"])
def test_an_image_without_any_weight_is_left_out_for_the_discriminator(noisy_label):
    @register
    class Filtered(Method):
        name = "filtered"

        def label(self, images, logits):
            return logits.softmax(1) * (torch.arange(len(logits)) % 2)[:, None]

    run = new_task(job_for(**TINY | {"gan.noisy_label": noisy_label}, method="filtered")).training
    run.step(0)
    real, fake = run.method.real_batch(), run.generate("discriminator")
    real.images.requires_grad_()
    (slopes,) = torch.autograd.grad(run.method.discriminator_loss(real, fake), real.images)
    assert slopes.flatten(1).any(1).tolist() == [False, True] * 8
    assert real.weights.sum().item() == pytest.approx(16)


@pytest.mark.parametrize("labels", ["shares", "predicted"])
def test_an_image_that_is_left_out_has_no_label_and_does_not_count_in_c(labels):
    seen = []

    @register
    class OnlyThrees(CniCgan):
        name = "only-threes"

        def label(self, images, logits):
            weights = torch.zeros_like(logits)
            weights[::4, 3] = 1
            return weights

        def discriminator_loss(self, real, fake):
            seen.append((real, fake.labels))
            return super().discriminator_loss(real, fake)

    given = {"gan.labels": labels, "confusion.start": 0}
    task = new_task(job_for(**TINY | given, method="only-threes"))
    confusion = np.array(finish(task).findings["confusion"])
    for real, asked_for in seen:
        assert real.labels.tolist() == [3] * 16
        assert torch.equal(real.images.unique(dim=0), real.images[::4].unique(dim=0))
        assert (asked_for == 3).all() == (labels == "predicted")
    assert not confusion[1:, 0].any() and confusion[:, 3].sum() >= 1


def test_a_negative_label_leaves_an_image_out_as_a_row_of_zeros_does():
    def with_labels(hook):
        @register
        class Labelling(CniCgan):
            name = "labelling"

            def label(self, images, logits):
                return hook(logits.argmax(1), torch.arange(len(logits)) % 2 == 0)

        return weights_of("labelling", **{"confusion.start": 0})

    negative = with_labels(lambda labels, kept: labels.where(kept, -1))
    assert negative == with_labels(lambda labels, kept: torch.eye(6)[labels] * kept[:, None])
    unchanged = with_labels(lambda labels, kept: labels)
    assert negative != unchanged == weights_of("cni-cgan", **{"confusion.start": 0})


def test_the_update_of_c_gets_no_gradients():
    seen = []

    @register
    class Looking(CniCgan):
        name = "looking"

        def generator_loss(self, real, fake):
            assert fake.logits.requires_grad
            return super().generator_loss(real, fake)

        def update_confusion(self, fake):
            seen.append(fake.logits.requires_grad or fake.images.requires_grad)

    weights_of("looking", **{"confusion.start": 0})
    assert seen and not any(seen)


@pytest.mark.parametrize("model", ["gan", "flow"])
def test_when_every_image_is_left_out_none_is_learned_from(model):
    load_plugins([EXAMPLES / "flow-matching.py"])

    @register
    class Nothing(CniCgan if model == "gan" else Method):
        name, generative_model = "nothing", model

        def label(self, images, logits):
            return torch.zeros_like(logits)

    task = new_task(job_for(**TINY, method="nothing"))
    findings = finish(task).findings
    assert np.array_equal(findings["confusion"], np.eye(6))
    assert (findings["curves"][-1]["generator_loss"] == 0) == (model == "flow")


def test_a_users_label_noise_hears_only_of_the_images_that_are_kept():
    heard = []

    class Listening(cnicgan.LabelNoise):
        def updates_at(self, step):
            return True

        def update(self, predicted, intended):
            heard.append(predicted.tolist())

    @register
    class Half(Method):
        name = "half"

        def label_noise(self, config, classes):
            return Listening(classes)

        def label(self, images, logits):
            return (torch.arange(6) == 2) & (torch.arange(len(logits)) % 2 == 1)[:, None]

    new_task(job_for(**TINY, method="half")).advance()
    assert heard == [[2] * 8]


def test_a_loss_on_the_logits_in_a_replaced_train_generator_trains_the_generator():
    @register
    class Direct(Method):
        name, retrains = "direct", False

        def train_generator(self, real):
            fake = self.run.generate("generator")
            self.run.gan.descend(nn.functional.cross_entropy(fake.logits, fake.classes))

    task = new_task(job_for(**TINY, method="direct"))
    weights = list(task.training.gan.generator.network.parameters())
    before = [weight.clone() for weight in weights]
    task.advance()
    assert not any(map(torch.equal, weights, before))


@pytest.mark.parametrize(
    ("place", "named"),
    [
        ("weigh", r"self\.scale\."),
        ("list", r"self\.scales\[0\]\."),
        ("unused", r"self\.head\.weight"),
    ],
)
def test_the_contract_names_a_parameter_that_never_learns(place, named):
    @register
    class Idle(CniCgan):
        name = "idle"

        def set_up(self):
            self.scale = nn.Parameter(torch.ones(()), requires_grad=place == "weigh")
            self.scales = [nn.Parameter(torch.ones(()), requires_grad=place == "list")]
            self.head = nn.Linear(1, 1).requires_grad_(place == "unused")

        def weigh(self, fake):
            return self.scale.expand(len(fake.labels))

        def generator_loss(self, real, fake):
            return self.scales[0] * super().generator_loss(real, fake)

    with pytest.raises(RunError, match=f"idle never trains {named}"):
        check_method("idle")


def test_a_model_with_more_labels_samples_each_class_from_its_own():
    load_plugins([EXAMPLES / "split-negatives.py"])
    task = new_task(job_for(**TINY, method="split-negatives"))
    generator = task.networks()["generator"]
    generator.generator.forward = lambda latents, labels: labels
    latents = torch.randn(4000, 2, generator=torch.Generator().manual_seed(0))
    assert generator(latents, torch.full((4000,), 3)).unique().tolist() == [3]
    shares = generator(latents, torch.full((4000,), 5)).bincount(minlength=10) / 4000
    assert shares.tolist() == pytest.approx([0] * 5 + task.training.method.sizes.tolist(), abs=0.03)
    assert np.sum(task.confusion(), 1) == pytest.approx([1] * 6, abs=1e-3)


def test_c_reaches_another_generative_model_only_if_that_takes_it():
    load_plugins([EXAMPLES / "flow-matching.py"])
    seen = []

    @register
    class WithC(CniCgan):
        name, generative_model = "with-c", "flow"

    with pytest.raises(InputError, match="means nothing to the generative model flow"):
        job_for(method="with-c")

    class Loss(nn.Module):
        def forward(self, generator, images, labels, confusion):
            seen.append(confusion.clone())
            return generator(images.flatten(1), labels).square().mean()

    class Generator(nn.Linear):
        def forward(self, latents, labels):
            return super().forward(latents[:, :64]).view(-1, 1, 8, 8).tanh()

    @register
    class Taking(cnicgan.GenerativeModel):
        name, takes_confusion = "taking", True

        def generator(self, shape, latent_size, settings):
            return Generator(64, 64)

        def loss(self, shape, latent_size, settings):
            return Loss()

    WithC.generative_model = "taking"
    curves = finish(new_task(job_for(**TINY, method="with-c"))).findings["curves"]
    assert torch.equal(seen[0], torch.eye(6)) and not torch.equal(seen[-1], seen[0])
    assert "auxiliary_loss" in curves[-1]


def test_a_hook_that_the_flags_put_out_of_reach_is_refused():
    with pytest.raises(InputError, match="discriminator_loss would never be used without a GAN"):

        @register
        class Lost(Method):
            name, generative_model = "lost", "flow"

            def discriminator_loss(self, real, fake):
                return 0


@pytest.mark.parametrize("by", ["chance", "brightness"])
def test_known_noise_moves_its_share_of_every_other_class(by):
    run = new_task(
        job_for(**TINY | {"gan.mislabel": 0.3, "gan.mislabel_by": by, "pretrain.steps": 60})
    )
    images = run.training.unlabeled_sample(2000)
    torch.manual_seed(0)
    clean, noisy = run.training.logits(images).argmax(1), run.training.classify(images).argmax(1)
    assert (noisy == clean)[clean % 2 == 1].float().mean() > 0.9
    assert (noisy == clean + 1)[clean % 2 == 0].float().mean().item() == pytest.approx(
        0.3, abs=0.08
    )
    again = run.training.classify(images).argmax(1)
    assert torch.equal(noisy, again) == (by == "brightness")


def test_a_column_of_weights_is_refused_and_not_broadcast():
    @register
    class Column(CniCgan):
        name = "column"

        def weigh(self, fake):
            return (fake.labels == 0).float()[:, None]

    with pytest.raises(RunError, match=r"`weigh` gave the shape \(16, 1\)"):
        weights_of("column")


def test_the_generators_loss_may_use_weights_that_were_learned():
    @register
    class Tempered(CniCgan):
        name = "tempered"

        def set_up(self):
            self.temperature = nn.Parameter(torch.ones(()))

        def label(self, images, logits):
            return (logits / self.temperature).softmax(1)

        def generator_loss(self, real, fake):
            return super().generator_loss(real, fake) + real.weights.square().mean()

    check_method("tempered")


def test_probabilities_are_not_cut_off_to_labels():
    @register
    class Confidence(CniCgan):
        name = "confidence"

        def label(self, images, logits):
            return logits.softmax(1).amax(1)

    with pytest.raises(RunError, match="Labels are integers"):
        weights_of("confidence")


def test_a_negative_weight_counts_as_zero():
    seen = []

    @register
    class Logarithms(CniCgan):
        name = "logarithms"

        def label(self, images, logits):
            return logits.log_softmax(1)

        def generator_loss(self, real, fake):
            seen.append(real.weights)
            return super().generator_loss(real, fake)

    weights_of("logarithms")
    assert seen and not torch.cat(seen).any()
