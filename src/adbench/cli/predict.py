"""A finished run on new images or volumes."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from adbench.cli import options
from adbench.cli.start_up import without_collecting


def add_arguments(parser: ArgumentParser) -> None:
    options.add_run(parser)
    options.add_fold(parser)
    parser.add_argument(
        "inputs",
        type=options.path,
        nargs="+",
        metavar="INPUT",
        help="images, NIfTI files, DICOM folders, or folders or zips of them",
    )
    parser.add_argument(
        "--out",
        type=options.path,
        default=Path("predicted.csv"),
        metavar="F.csv",
        help="results by scan go to F_scans.csv",
    )
    parser.add_argument(
        "--folder-is-scan",
        action="store_true",
        help="take the image files of each folder for one scan",
    )
    parser.add_argument(
        "--explain", action="store_true", help="draw saliency maps into F_explanations/"
    )


def main(given: Namespace) -> int:
    with without_collecting():
        from adbench.inference.prediction import predict
        from adbench.inference.prediction_files import (
            require_free,
            write_explanations,
            write_predictions,
        )
        from adbench.store.run_folder import RunFolder

    require_free(given.out)
    folder = RunFolder(given.run)
    result = predict(folder, given.inputs, given.fold, given.trusted, given.folder_is_scan)
    print(write_predictions(folder, result, given.out))
    if given.explain:
        print(write_explanations(folder, result, given.fold, given.trusted, given.out))
    return 0
