"""The commands and their options. Parsing them imports neither Numba nor SciPy."""

import sys
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from ..defaults import CLASS_BALANCE, METHOD, REJECTION_RATE
from .option_groups import (
    add_copy_options,
    add_example_options,
    add_files_argument,
    add_force_option,
    add_input_options,
    add_json_option,
    add_model_argument,
    add_reject_option,
    add_report_options,
    add_row_options,
    add_schema_options,
    create_range_parser,
)
from .tables.formats import STDOUT_FORMATS

TUNING_TIMEOUT = 60


class _Command(NamedTuple):
    add_options: Callable[[ArgumentParser], None]
    summary: str
    example: str


def parse_arguments(argv: Sequence[str] | None) -> Namespace:
    """Parse the command line.

    argv (Sequence[str] | None): The arguments after the program name. Defaults to `sys.argv`.
    RETURNS (Namespace): The options, with the command's name in `command`.
    RAISES (SystemExit): After `--help` or `--version`, or if the arguments are invalid.
    """
    parser = ArgumentParser(
        prog="hdspace",
        description="Train a text classifier from a spreadsheet, and use it.",
        epilog="Start with: hdspace train tickets.csv --output model",
    )
    parser.add_argument("--version", action="version", version=version("spacy_hdspace"))
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, command in _COMMANDS.items():
        subparser = subparsers.add_parser(
            name,
            help=command.summary,
            description=f"{command.summary[0].upper()}{command.summary[1:]}.",
            epilog=f"example:\n  hdspace {name} {command.example}",
            formatter_class=RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        command.add_options(subparser)
        add_input_options(subparser)
        subparser.add_argument(
            "--traceback", action="store_true", help="print an error's traceback"
        )
    arguments = list(sys.argv[1:] if argv is None else argv)
    if arguments and arguments[0] in _COMMANDS:
        # Only intermixed parsing accepts FILE after options, and it does not support subparsers.
        name, *options = arguments
        return subparsers.choices[name].parse_intermixed_args(options, Namespace(command=name))
    return parser.parse_args(arguments or ["--help"])


def _add_train_options(parser: ArgumentParser) -> None:
    add_files_argument(parser)
    add = parser.add_argument
    add("-o", "--output", type=Path, metavar="DIR", required=True, help="the model's directory")
    add("--lang", metavar="CODE", help="the texts' language; default: en, or that of --model")
    add("--method", choices=("refined", "centroid"), help=f"default: {METHOD}")
    add(
        "--class-balance",
        type=create_range_parser(float, 0, 1),
        metavar="X",
        help=f"how strongly to favour rare labels, from 0 to 1; default: {CLASS_BALANCE}",
    )
    add_reject_option(parser, REJECTION_RATE)
    add("--predict-only", action="store_true", help="save no examples: smaller, but cannot learn")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--test", type=Path, metavar="FILE", help="evaluate on this file; default: cross-validate")
    add("--group-column", metavar="NAME", help="keep rows that share its value in one fold")
    add("--no-evaluate", action="store_true", help="only train")
    add_report_options(parser)
    add_example_options(parser)
    _add_accuracy_options(parser)
    add_schema_options(parser)


def _add_accuracy_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("higher accuracy")
    add = group.add_mutually_exclusive_group().add_argument
    add("--model", metavar="NAME", help="a spaCy pipeline to build on, such as en_core_web_sm")
    add("--vectors", metavar="NAME", help="use only the word vectors of such a pipeline")
    add = group.add_argument
    add("--sentence-model", metavar="NAME", help="also use a sentence-transformers embedding")
    add("--descriptions", type=Path, metavar="FILE", help="a table of label and description")
    add("--learn-unlabelled", action="store_true", help="also learn from rows without a label")
    add(
        "--teacher",
        metavar="NAME",
        help="a sentence-transformers model that labels those rows; prediction does not need it",
    )
    add("--tune", action="store_true", help="choose settings by cross-validation")
    add(
        "--tune-timeout",
        type=create_range_parser(int, 1, 10**6),
        metavar="SECONDS",
        help=f"tune for at most this long; default: {TUNING_TIMEOUT}",
    )


def _add_predict_options(parser: ArgumentParser) -> None:
    add_model_argument(parser)
    add_files_argument(parser, default="default: standard input")
    add_copy_options(parser, "the predictions")
    add = parser.add_argument
    add("--to", choices=STDOUT_FORMATS, help="the output format; default: the input's")
    add("--probabilities", action="store_true", help="add a probability column for each label")
    add_reject_option(parser, "the model's")
    add(
        "--review-below",
        type=create_range_parser(float, 0, 1),
        default=0.7,
        metavar="P",
        help="mark rows with less confidence for review; default: %(default)s",
    )
    add(
        "--batch-size",
        type=create_range_parser(int, 1, 100_000),
        metavar="N",
        help="rows to read before writing; 1 answers each line of a pipe",
    )


def _add_learn_options(parser: ArgumentParser) -> None:
    add_model_argument(parser)
    add_files_argument(parser)
    add_example_options(parser)


def _add_forget_options(parser: ArgumentParser) -> None:
    add_model_argument(parser)
    parser.add_argument("ids", metavar="ID", nargs="*", help="the ids of the examples")
    add_row_options(parser, "forget")


def _add_cluster_options(parser: ArgumentParser) -> None:
    add_files_argument(parser)
    add_copy_options(parser, "each row's cluster")
    parser.add_argument(
        "--clusters",
        type=create_range_parser(int, 1, 1000),
        metavar="N",
        help="the number of clusters; default: estimated from the texts",
    )
    parser.add_argument("--all", action="store_true", help="cluster labelled rows too")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--lang", metavar="CODE", help="the texts' language; default: en")
    add("--model", metavar="MODEL", help="cluster only the rows that this trained model rejects")
    add_reject_option(parser, "the model's")
    add_json_option(parser)


def _add_explain_options(parser: ArgumentParser) -> None:
    add_model_argument(parser)
    add = parser.add_argument
    add("texts", metavar="TEXT", nargs="*", help="the texts to explain")
    add("--set", action="append", metavar="NAME=VALUE", help="their context (repeatable)")
    add_row_options(parser, "explain")
    add("--label", metavar="LABEL", help="explain this label; default: the best")
    add_json_option(parser)


def _add_evaluate_options(parser: ArgumentParser) -> None:
    add_model_argument(parser)
    add_files_argument(parser, default="default: cross-validate on the stored examples")
    add_report_options(parser)


def _add_audit_options(parser: ArgumentParser) -> None:
    add_model_argument(parser)
    add_files_argument(parser, default="pass the training data to see its texts")
    add_copy_options(parser, "the findings")
    parser.add_argument(
        "--limit",
        type=create_range_parser(int, 1, 10**9),
        default=20,
        metavar="N",
        help="findings of each kind to print; default: %(default)s. --json has all",
    )
    add_json_option(parser)


def _add_convert_options(parser: ArgumentParser) -> None:
    add_files_argument(parser)
    add = parser.add_argument
    add("-o", "--output", type=Path, metavar="FILE", required=True, help="a .spacy file")
    add("--lang", metavar="CODE", help="the texts' language; default: en")
    add_force_option(parser)
    add_schema_options(parser)


_COMMANDS = frozendict(
    cluster=_Command(
        _add_cluster_options, "group unlabelled rows to find labels", "inbox.csv -o groups.xlsx"
    ),
    train=_Command(
        _add_train_options, "learn labelled rows and evaluate the model", "tickets.csv -o model"
    ),
    predict=_Command(
        _add_predict_options, "label files or standard input", "model new.xlsx -o labelled.xlsx"
    ),
    learn=_Command(_add_learn_options, "add labelled rows to a model", "model reviewed.xlsx"),
    forget=_Command(_add_forget_options, "remove examples from a model", "model tickets.csv:17"),
    explain=_Command(
        _add_explain_options, "show why a text gets its label", 'model "Where is my parcel?"'
    ),
    evaluate=_Command(
        _add_evaluate_options,
        "evaluate a model on unseen rows",
        "model test.csv --html report.html",
    ),
    audit=_Command(
        _add_audit_options, "find likely mistakes in the training labels", "model tickets.csv"
    ),
    convert=_Command(
        _add_convert_options, "write a .spacy file for `spacy train`", "tickets.csv -o train.spacy"
    ),
)
