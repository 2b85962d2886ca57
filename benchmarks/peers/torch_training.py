"""A plain PyTorch loop, or on a GPU a tuned Lightning one. Prints as keras_training does."""

import json
import sys
import time

import lightning
import numpy as np
import torch
import torch_nets
from torch.utils.data import DataLoader, TensorDataset


def layout(images):
    return torch.channels_last if images.dim() == 4 else torch.channels_last_3d


class Module(lightning.LightningModule):
    def __init__(self, name):
        super().__init__()
        self.name, self.net, self.marks = name, getattr(torch_nets, name)(), [time.perf_counter()]
        self.loss = (
            torch_nets.margin_loss if name == "capsnet" else torch.nn.functional.cross_entropy
        )

    def configure_optimizers(self):
        kind = torch.optim.SGD if self.name in ("frcnn", "denseinceps115") else torch.optim.Adam
        return kind(self.parameters(), lr=0.001, fused=True)

    def on_after_batch_transfer(self, batch, index):
        """Grey bytes are the least that workers can send, and a GPU widens them in no time."""
        images = batch[0] / 255
        if images.dim() == 4:
            images = images.expand(-1, 3, -1, -1)
        return images.contiguous(memory_format=layout(images)), batch[1]

    def training_step(self, batch, index=0):
        return self.loss(self.net(batch[0]), batch[1])

    def on_train_epoch_end(self):
        next(self.parameters()).sum().item()  # waits for a GPU
        self.marks.append(time.perf_counter())


QUIET = {
    "logger": False,
    "enable_checkpointing": False,
    "enable_progress_bar": False,
    "enable_model_summary": False,
}


def train(name, images, labels, batch_size, epochs, variant):
    module = Module(name)
    if variant == "gpu":
        module.to(memory_format=layout(images))
        data = TensorDataset(images, labels)
        loader = DataLoader(
            data,
            int(batch_size),
            True,
            num_workers=8,
            pin_memory=True,
            persistent_workers=True,
            multiprocessing_context="fork",
        )
        lightning.Trainer(
            max_epochs=int(epochs), devices=1, precision="bf16-mixed", benchmark=True, **QUIET
        ).fit(module, loader)
    else:
        data = TensorDataset((images / 255).repeat(1, 3, 1, 1), labels)
        optimizer = module.configure_optimizers()
        for _ in range(int(epochs)):
            for batch in DataLoader(data, int(batch_size), True):
                optimizer.zero_grad()
                with torch.autocast("cpu", enabled=variant == "bf16"):
                    loss = module.training_step(batch)
                loss.backward()
                optimizer.step()
            module.on_train_epoch_end()
    parameters = sum(weight.numel() for weight in module.parameters())
    return {"parameters": parameters, "speeds": (len(data) / np.diff(module.marks)).tolist()}


if __name__ == "__main__":
    name, arrays, *settings = sys.argv[1:]
    with np.load(arrays) as stored:
        images, labels = torch.tensor(stored["images"])[:, None], torch.tensor(stored["labels"])
    print(json.dumps(train(name, images, labels, *settings)))
