"""The discriminator sees the classifier's probabilities in place of its hard labels."""

from pydantic import Field

from cnicgan import CniCgan, Group, register


@register
class SoftLabels(CniCgan):
    name = "soft-labels"
    group = "soft"
    can_be_replayed = True

    class Settings(Group):
        temperature: float = Field(1.0, gt=0)

    def label(self, images, logits):
        return (logits / self.settings.temperature).softmax(1)

    def update_confusion(self, fake):
        # C must be as soft as the real labels are, so it is estimated from a label drawn by them.
        chances = self.label(fake.images, fake.logits.detach())
        drawn = (chances / chances.new_empty(chances.shape).exponential_()).argmax(1)
        self.run.label_noise.update(drawn, fake.labels)
        self.run.log("top_probability", chances.amax(1))
