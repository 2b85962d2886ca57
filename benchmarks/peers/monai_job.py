"""cnn3 in five folds, from files to metrics, with MONAI's CacheDataset and Lightning.

It is handed adbench's splits.csv, so it need not find the subjects, and it writes no report.
"""

import csv
import math
import sys
from pathlib import Path

import lightning
import torch
from monai import transforms
from monai.data import CacheDataset, set_track_meta
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from torch.utils.data import DataLoader, Dataset
from torch_training import QUIET, Module


class Rows(Dataset):
    def __init__(self, cache, rows, augment=None):
        self.cache, self.rows, self.augment = cache, rows, augment

    def __len__(self):
        return len(self.rows)

    def __getitem__(self, index):
        place, label = self.rows[index]
        image = self.augment(self.cache[place]) if self.augment else self.cache[place]
        return image.expand(3, -1, -1), label


class Validated(Module):
    def on_after_batch_transfer(self, batch, index):
        return batch  # which MONAI's transforms have scaled

    def validation_step(self, batch, index):
        self.log("val_loss", self.training_step(batch))

    def predict_step(self, batch, index):
        return self.net(batch[0]).float().softmax(1)


def main(root, splits, epochs, precision):
    with Path(splits).open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    places = {path: place for place, path in enumerate(sorted({row["path"] for row in rows}))}
    classes = sorted({row["label"] for row in rows})
    set_track_meta(False)
    load = [
        transforms.LoadImage(ensure_channel_first=True),
        transforms.ScaleIntensityRange(0, 255, 0, 1),
        transforms.Resize((128, 128)),
    ]
    cache = CacheDataset(
        [f"{root}/{path}" for path in places],
        transforms.Compose(load),
        num_workers=None,
        progress=False,
        copy_cache=False,
    )
    warp = transforms.RandAffine(
        1,
        math.radians(15),
        math.radians(0.2),
        None,
        0.2,
        (128, 128),
        padding_mode="border",
        cache_grid=True,
    )
    augment = transforms.Compose([transforms.RandFlip(0.5, 0), transforms.RandFlip(0.5, 1), warp])
    probabilities, labels = [], []
    for fold in sorted({row["fold"] for row in rows}):
        train, val, test = (
            [
                (places[row["path"]], classes.index(row["label"]))
                for row in rows
                if (row["fold"], row["role"]) == (fold, role)
            ]
            for role in ("train", "val", "test")
        )
        module = Validated("cnn3").to(memory_format=torch.channels_last)
        trainer = lightning.Trainer(
            max_epochs=int(epochs),
            accelerator="cpu",
            precision=precision,
            num_sanity_val_steps=0,
            **QUIET,
        )
        trainer.fit(
            module,
            DataLoader(Rows(cache, train, augment), 64, True),
            DataLoader(Rows(cache, val), 64),
        )
        probabilities += trainer.predict(module, DataLoader(Rows(cache, test), 64))
        labels += [label for _, label in test]
    pooled = torch.cat(probabilities)
    print(
        balanced_accuracy_score(labels, pooled.argmax(1)),
        roc_auc_score(labels, pooled, multi_class="ovr"),
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
