"""A plain PyTorch loop, or on a GPU Lightning with workers and bf16. Prints as keras_training does."""

import json
import sys
import time

import lightning
import numpy as np
import torch
import torch_nets
from torch.utils.data import DataLoader, TensorDataset


class Module(lightning.LightningModule):
    def __init__(self, name):
        super().__init__()
        self.name, self.net, self.marks = name, getattr(torch_nets, name)(), [time.perf_counter()]
        self.loss = (
            torch_nets.margin_loss if name == "capsnet" else torch.nn.functional.cross_entropy
        )

    def configure_optimizers(self):
        kind = torch.optim.SGD if self.name == "frcnn" else torch.optim.Adam
        return kind(self.parameters(), lr=0.001, fused=True)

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


def main(name, arrays, batch_size, epochs, variant):
    with np.load(arrays) as stored:
        images = (torch.from_numpy(stored["images"])[:, None] / 255).repeat(1, 3, 1, 1)
        data = TensorDataset(images, torch.from_numpy(stored["labels"]))
    module = Module(name)
    if variant == "gpu":
        loader = DataLoader(
            data, int(batch_size), True, num_workers=8, pin_memory=True, persistent_workers=True
        )
        lightning.Trainer(
            max_epochs=int(epochs), devices=1, precision="bf16-mixed", benchmark=True, **QUIET
        ).fit(module, loader)
    else:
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
    print(
        json.dumps(
            {"parameters": parameters, "speeds": (len(data) / np.diff(module.marks)).tolist()}
        )
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
