"""One module per experiment. `python -m benchmarks NAME` runs the module `NAME.py`.

A module is discovered by its presence here. It has a docstring, whose first line is its help
text, and these names:

PAGE (str): The page that shows its results, relative to the repository root.
BLOCKS (Mapping[str, Callable[[Results], str]]): Maps a block name to the function that renders
    Markdown from the raw results. The page has one `<!-- name -->` ... `<!-- /name -->` pair for
    each name. The caption with the date, commit and machine is appended automatically.
run_experiment(options, results): Measures, and calls `results.put` for each finished cell.
    `options.limit` is the maximum row count per split, or None; pass it to `load_dataset`.
add_arguments(parser): Optional. Adds the experiment's own command-line options.
FIGURES (Mapping[str, Callable[[Results], Figure | None]]): Optional. Maps the path of an image to
    the function that draws it.

A render function must accept empty results. Import optional and heavy libraries with
`lazy import`, because rendering imports every module.
"""
