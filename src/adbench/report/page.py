"""report.html: one page that needs no network and no other file."""

from typing import Any

from matplotlib.figure import Figure

from adbench.report import figures, statements
from adbench.report.claims import claims_for
from adbench.report.rendering import data_source, render
from adbench.run_folder import RunFolder
from adbench.storage import write_text

_CLASS_METRICS = {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "precision": "Precision",
    "f1": "F1",
    "fnr": "False-negative rate",
    "fall_out": "Fall-out",
    "auroc": "AUROC",
}
_CURVES = {"loss": "Loss", "accuracy": "Accuracy", "auroc": "AUROC"}


def write_report(folder: RunFolder, metrics: dict[str, Any]) -> None:
    config, provenance = folder.config(), folder.provenance()
    data = provenance["data"]
    stamps = {
        "synthetic data": data["synthetic"],
        "shuffled labels": metrics["shuffled_labels"],
        "split by image": metrics["protocol"] == "paper",
    }
    stamp = ", ".join(words for words, applies in stamps.items() if applies)

    def publish(name: str, figure: Figure) -> dict[str, str]:
        svg = figures.to_svg(figure, stamp)
        write_text(folder.path / "figures" / f"{name}.svg", svg)
        source = data_source("svg+xml", svg.encode())
        return {"source": source, "description": name.replace("_", " ")}

    levels = [level for level in ("subject", "image") if "confusion" in metrics[level]]
    confusions = [
        publish(
            f"confusion_by_{level}",
            figures.confusion_figure(metrics[level]["confusion"], data["classes"], f"By {level}"),
        )
        for level in levels
    ]
    tables = {
        fold: table for fold in metrics["folds"] if (table := folder.curves(fold)) is not None
    }
    chosen = {fold: folder.fit(fold)["chosen_epoch"] for fold in tables}
    curves = [
        publish(f"{name}_by_epoch", figure)
        for name, title in _CURVES.items()
        if (figure := figures.curve_figure(tables, chosen, name, title))
    ]
    page = render(
        "run.html",
        config=config,
        provenance=provenance,
        data=data,
        metrics=metrics,
        levels=levels,
        statements=statements,
        class_metrics=_CLASS_METRICS,
        confusions=confusions,
        curves=curves,
        claims=claims_for(config),
        fits={fold: folder.fit(fold) for fold in metrics["folds"]},
    )
    write_text(folder.report, page)
