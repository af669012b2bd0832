"""`capelab fit`: a detector's weights, trained with a profile's data and settings."""

import argparse
import shutil

from capelab.common.errors import StudyError
from capelab.common.files import replacing
from capelab.study.materials import Materials
from capelab.study.profile import load_profile


def main(options: argparse.Namespace) -> None:
    """Write a JSON file, or a model folder where a whole encoder is trained."""
    if options.out.exists():
        raise StudyError(f"{options.out} already exists. Choose another name, or remove it.")
    profile = load_profile(options.profile, options.set)
    if profile.settings.detectors.dae == "shipped":
        profile = load_profile(options.profile, [*options.set, "detectors.dae=head"])
    detectors = Materials(profile.settings, options.cache, options.data).detectors
    if options.detector == "summac-conv":
        detectors.fit_conv().fitted.save(options.out)
    else:
        trained = detectors.weights(options.detector)
        with replacing(options.out) as scratch:
            (shutil.copytree if trained.is_dir() else shutil.copyfile)(trained, scratch)
    print(f"Wrote {options.out}")
