"""A small ResNet from torchvision as the classifier's backbone, with dropout before the head."""

from pydantic import Field
from torch import nn
from torchvision.models.resnet import BasicBlock, ResNet

from cnicgan import ClassifierNetwork, Group, register


@register
class SmallResNet(ClassifierNetwork):
    name = group = "resnet"

    class Settings(Group):
        blocks: list[int] = Field([1, 1], min_length=2, max_length=2)
        dropout: float = Field(0.3, ge=0, lt=1)

    def backbone(self, shape, settings):
        resnet = ResNet(BasicBlock, [*settings.blocks, 1, 1])
        # Small images can spare neither ImageNet's stem nor the last two stages.
        resnet.conv1 = nn.Conv2d(shape.channels, 64, 3, stride=2, padding=1, bias=False)
        resnet.maxpool = resnet.layer3 = resnet.layer4 = nn.Identity()
        resnet.fc = nn.Dropout(settings.dropout)
        return resnet
