"""The `unmix mixture` command."""

from typing import Literal

from unmix.cli import options


def mixture(
    file: options.File,
    /,
    *,
    k: options.Components,
    columns: options.Columns = (),
    covariance_type: Literal["full", "tied", "diag", "spherical"] = "full",
    output: options.Output = None,
    json: options.Json = False,
    seed: options.Seed = 0,
) -> None:
    """Find the groups in a table by fitting a Gaussian mixture.

    Example: unmix mixture penguins.csv -k 3 --output groups.csv

    Parameters
    ----------
    covariance_type
        The shape of the components: any (full), one for all (tied), along the axes (diag) or
        round (spherical).
    """
    from unmix.cli import inputs, results
    from unmix.cli.progress import working

    table, selection = inputs.load(file, columns, output)
    rows, needed = len(selection.data), max(k, 2)
    if rows < needed:
        raise ValueError(f"-k {k} needs at least {needed} complete rows, and {file} has {rows}.")
    inputs.note_left_out(table, selection)

    # Imported only now, so that a bad file is reported without the wait.
    from unmix import GaussianMixture
    from unmix.cli.mixture_summary import Summary

    with working("Fitting"):
        model = GaussianMixture(k, covariance_type=covariance_type, random_state=seed)
        summary = Summary.of(model.fit(selection.data), selection)
    if output is not None:
        results.write_rows(output, table, selection, summary.per_row())
    if json:
        results.show_json(inputs.input_fields(table, selection) | summary.fields())
    else:
        summary.show()
