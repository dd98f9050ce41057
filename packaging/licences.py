"""licences.py FOLDER: prints a copyright paragraph for each distribution that is installed in FOLDER."""

import importlib.metadata
import re
import sys


def licence(metadata: importlib.metadata.PackageMetadata) -> str:
    classifiers = metadata.get_all("Classifier", [])
    classified = [each.rpartition(" :: ")[2] for each in classifiers if each.startswith("License ::")]
    stated = metadata.get("License-Expression") or " or ".join(classified) or metadata["License"]
    return stated.strip().splitlines()[0]


for found in sorted(importlib.metadata.distributions(path=sys.argv[1:]), key=lambda each: each.name.lower()):
    if found.name == "sandboxd":
        continue
    texts = [
        str(file) for file in found.files or () if re.search(r"(?i)licen[cs]e|copying|notice", file.name)
    ]
    print(f"\n{found.name} {found.version}\n  Licence: {licence(found.metadata)}")
    for text in texts:
        print(f"  See {text}")
