from torch import nn
from torch.nn import functional


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = nn.Conv2d(3, 16, 3, padding=1)
        self.second = nn.Conv2d(16, 32, 3, padding=1)
        self.hidden = nn.Linear(32 * 8 * 8, 512)
        self.head = nn.Linear(512, 10)

    def forward(self, images):
        x = functional.relu(self.first(images))
        x = functional.max_pool2d(x, 2)
        x = functional.max_pool2d(functional.relu(self.second(x)), 2)
        return self.head(functional.relu(self.hidden(x.flatten(1))))
