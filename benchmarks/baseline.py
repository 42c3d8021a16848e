"""CNI-CGAN's `compact` recipe in plain eager float32 PyTorch: the yardstick for the product.

It takes its sizes from the same settings, and does what the recipe itself prescribes: one
generator pass for each step, one discriminator pass over real and generated images, data held as
one tensor, batched augmentation, and no weight gradients in the frozen classifier.
"""

import copy
import math

import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils.parametrizations import spectral_norm


def make_classifier(channels, classes, widths, strides):
    layers = []
    for width, stride in zip(widths, strides, strict=True):
        convolution = nn.Conv2d(channels, width, 3, stride, 1, bias=False)
        layers += [convolution, nn.BatchNorm2d(width), nn.LeakyReLU(0.2, inplace=True)]
        channels = width
    return nn.Sequential(
        *layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, classes)
    )


class Generator(nn.Module):
    def __init__(self, channels, side, classes, latent_size, coarse, fine):
        super().__init__()
        self.embedding = nn.Embedding(classes, 32)
        self.layers = nn.Sequential(
            nn.Linear(latent_size + 32, coarse * (side // 4) ** 2),
            nn.Unflatten(1, (coarse, side // 4, side // 4)),
            nn.BatchNorm2d(coarse),
            nn.ReLU(inplace=True),
            nn.ConvTranspose2d(coarse, fine, 4, 2, 1, bias=False),
            nn.BatchNorm2d(fine),
            nn.ReLU(inplace=True),
            nn.Conv2d(fine, 4 * channels, 3, 1, 1),
            nn.PixelShuffle(2),
            nn.Tanh(),
        )

    def forward(self, z, y):
        return self.layers(torch.cat([z, self.embedding(y)], 1))


class Discriminator(nn.Module):
    def __init__(self, channels, side, classes, widths):
        super().__init__()
        layers = []
        for width in widths:
            convolution = nn.Conv2d(channels, width, 3 if layers else 4, 2, 1)
            layers += [spectral_norm(convolution), nn.LeakyReLU(0.2, inplace=True)]
            channels, side = width, (side + 1) // 2
        hidden = spectral_norm(nn.Linear(channels * side * side, 128))
        self.features = nn.Sequential(
            *layers, nn.Flatten(), hidden, nn.LeakyReLU(0.2, inplace=True)
        )
        self.realness = spectral_norm(nn.Linear(128, 1))
        self.projection = spectral_norm(nn.Linear(128, classes, bias=False))

    def forward(self, x):
        features = self.features(x)
        return self.realness(features) + self.projection(features)


def augment(x, limits):
    turn, zoom, right, down = torch.rand(4, len(x)) * 2 - 1
    angle, scale = turn * math.radians(limits.rotation_degrees), 1 + zoom * limits.zoom
    cos, sin, shift = scale * angle.cos(), scale * angle.sin(), 2 * limits.shift
    maps = torch.stack([cos, -sin, right * shift, sin, cos, down * shift], 1).view(-1, 2, 3)
    grid = F.affine_grid(maps, x.shape, align_corners=False)
    return F.grid_sample(x, grid, padding_mode="border", align_corners=False)


@torch.no_grad()
def update_average(average, network, decay):
    for kept, live in zip(
        average.state_dict().values(), network.state_dict().values(), strict=True
    ):
        if kept.is_floating_point():
            kept.lerp_(live, 1 - decay)


def descend(optimiser, loss, pace=1.0):
    optimiser.param_groups[0]["lr"] = optimiser.defaults["lr"] * pace
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()


class Baseline:
    def __init__(self, config, data):
        torch.manual_seed(config.seed)
        self.config, self.prior, gan = config, data.prior, config.gan
        images = to_floats(data.images)
        self.p, self.u = images[data.positives], images[data.unlabeled]
        self.p_labels = torch.as_tensor(data.positive_labels)
        _, channels, side, _ = images.shape
        self.classes = classes = config.positive_class_count + 1
        positive_shares = self.p_labels.bincount() / len(self.p) * data.prior
        self.shares = torch.cat([positive_shares, torch.tensor([1 - data.prior])])

        self.f = make_classifier(
            channels, classes, config.classifier.widths, config.classifier.strides
        )
        self.g = Generator(channels, side, classes, gan.latent_size, *gan.generator_widths)
        self.d = Discriminator(channels, side, classes, gan.discriminator_widths)
        self.g_average = copy.deepcopy(self.g).eval()
        self.g_optimiser = torch.optim.Adam(self.g.parameters(), gan.learning_rate, gan.betas)
        self.d_optimiser = torch.optim.Adam(self.d.parameters(), gan.learning_rate, gan.betas)
        self.confusion = torch.eye(classes)

    def pu_batch(self, sizes):
        chosen = torch.randint(len(self.p), (sizes.positive_batch,))
        unlabeled = self.u[torch.randint(len(self.u), (sizes.unlabeled_batch,))]
        return torch.cat([self.p[chosen], unlabeled]), self.p_labels[chosen]

    def pu_loss(self, logits, labels):
        h, n = logits[:, :-1].logsumexp(1) - logits[:, -1], len(labels)
        among = logits[:n] if self.config.classifier.cross_entropy == "all" else logits[:n, :-1]
        fit = self.prior * torch.sigmoid(-h[:n]).mean() + F.cross_entropy(among, labels)
        r = torch.sigmoid(h[n:]).mean() - self.prior * torch.sigmoid(h[:n]).mean()
        return fit + r if r >= 0 else -r

    def pretrain(self):
        config = self.config
        optimiser = torch.optim.Adam(self.f.parameters(), config.pretrain.learning_rate)
        for step in range(config.pretrain.steps):
            x, labels = self.pu_batch(config.pretrain)
            x = augment(x, config.augment) if config.pretrain.augment else x
            pace = 1 - config.pretrain.decay * step / config.pretrain.steps
            descend(optimiser, self.pu_loss(self.f(x), labels), pace)
        self.f_average = copy.deepcopy(self.f).eval().requires_grad_(False)
        self.f_optimiser = torch.optim.Adam(self.f.parameters(), config.retrain.learning_rate)

    def step(self, step):
        config, gan, retrain = self.config, self.config.gan, self.config.retrain
        real = self.u[torch.randint(len(self.u), (gan.batch_size,))]
        predicted = self.f_average(real).argmax(1, keepdim=True)
        y = torch.multinomial(self.shares, gan.batch_size, replacement=True)
        fake, noisy = self.g(torch.randn(gan.batch_size, gan.latent_size), y), self.confusion[y]

        on_real, on_fake = self.d(torch.cat([real, fake.detach()])).chunk(2)
        loss = F.relu(1 - on_real.gather(1, predicted)).mean()
        descend(self.d_optimiser, loss + (noisy * F.relu(1 + on_fake)).sum(1).mean())

        loss = -(noisy * self.d(fake)).sum(1).mean()
        if step >= config.step_at(gan.aux_start):
            logits, members = self.f_average(fake), F.one_hot(y, self.classes).float()
            totals = members.sum(0)
            present = totals > 0
            agreement = (logits.softmax(1) * members).sum(0)[present] / totals[present]
            loss = loss + gan.aux_weight * F.relu(gan.aux_threshold - agreement.mean())
        descend(self.g_optimiser, loss)
        update_average(self.g_average, self.g, gan.average)

        if step >= config.step_at(config.groups["confusion"].start):
            counts = members.T @ F.one_hot(logits.argmax(1), self.classes).float()
            observed = counts[present] / totals[present, None]
            self.confusion[present] = self.confusion[present].lerp(
                observed, 1 - config.groups["confusion"].momentum
            )

        if step >= (first := config.step_at(retrain.start)):
            x, labels = self.pu_batch(retrain)
            x = augment(x, config.augment) if retrain.augment == "all" else x
            logits = self.f(torch.cat([augment(fake.detach(), config.augment), x]))
            loss = retrain.risk_weight * self.pu_loss(logits[len(y) :], labels)
            pace = 1 - retrain.decay * (step - first) / (config.steps - first)
            descend(self.f_optimiser, loss + F.cross_entropy(logits[: len(y)], y), pace)
            update_average(self.f_average, self.f, retrain.average)


def to_floats(images):
    pixels = torch.as_tensor(images).permute(0, 3, 1, 2).float() / 127.5 - 1
    return pixels.clone(memory_format=torch.contiguous_format)
