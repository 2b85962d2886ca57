import os

from lightning import Callback


class StopAfter(Callback):
    """Ends the process at the start of a batch, so that its time and memory until then can be read."""

    def __init__(self, batches):
        self.batches = batches

    def on_train_batch_start(self, trainer, module, batch, index):
        if index == self.batches:
            os._exit(0)
