"""Phase 3 keeps only the generated images that the discriminator finds most real."""

from pydantic import Field

from cnicgan import CniCgan, Group, register


@register
class MostReal(CniCgan):
    name = "most-real"
    group = "most_real"
    can_be_replayed = True

    class Settings(Group):
        kept: float = Field(0.5, gt=0, le=1)

    def weigh(self, fake):
        scores = self.run.realness(fake.images, fake.labels)
        # Scores under different labels are not comparable, so each label keeps its own best.
        alike = fake.labels[:, None] == fake.labels
        rank = (alike & (scores > scores[:, None])).sum(1) / alike.sum(1)
        kept = (rank < self.settings.kept).float()
        self.run.log("realness_of_kept", (scores * kept).sum() / kept.sum())
        return kept / kept.mean()
