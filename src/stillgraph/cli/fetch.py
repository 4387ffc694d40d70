"""`stillgraph fetch`"""

from stillgraph.cli.datasets import chosen_specs, dataset_parser
from stillgraph.data.benchmarks.store import fetch, raw_dir
from stillgraph.files import write_json


def main(arguments: list[str]) -> None:
    description = "Download datasets from upstream or STILLGRAPH_MIRROR, and check them."
    options = dataset_parser("fetch", description).parse_intermixed_args(arguments)
    for spec in chosen_specs(options.datasets):
        dataset, folder = fetch(spec, options.data_dir), raw_dir(spec, options.data_dir)
        counts = dataset.counts
        write_json(folder / "manifest.json", "manifest", counts | {"content": dataset.fingerprint})
        if spec.task == "node":
            del counts["graphs"]
        sizes = ", ".join(f"{count:,} {what}" for what, count in counts.items())
        print(f"{spec.name}: {sizes} -> {folder}")
