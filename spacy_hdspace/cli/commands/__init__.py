"""One module per command, each with `run_command(args)`. Only these read the parsed options."""
