"""What can be checked about the machine that a script failed on, without importing torch."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

_CUDNN = re.compile(r"libcudnn\w*\.so\.(\d+)|cudnn\w*64_(\d+)\.dll", re.IGNORECASE)
_BUNDLED = re.compile(r"[\\/](nvidia[\\/]cu\w+[\\/](lib|bin)|torch[\\/]lib)$")


@dataclass(frozen=True)
class Machine:
    """The versions and the environment of an observed run."""

    versions: Mapping[str, str]  # of the observed run: python, system, and torch, cuda, gpu where they apply
    environ: Mapping[str, str] = field(default_factory=lambda: dict(os.environ), repr=False)

    @property
    def system(self) -> str:
        """The system as `platform.system` names it, or ""."""
        return self.versions.get("system", "").partition(" ")[0]

    @property
    def has_cuda_build(self) -> bool | None:
        """Whether torch was built for CUDA; None if unknown.

        A ROCm build has no CUDA version, yet serves the `cuda` device.
        """
        if "cuda" in self.versions:
            return True
        is_unknown = "torch" not in self.versions or "rocm" in self.versions["torch"]
        return None if is_unknown or "gpu" in self.versions else False

    @property
    def build(self) -> str | None:
        """A sentence about the installed torch."""
        if self.has_cuda_build is None:
            return None
        # A local version label is free text, which may name a private build.
        release = self.versions.get("torch", "").partition("+")[0]
        kind = f"for CUDA {self.versions['cuda']}" if self.has_cuda_build else "without CUDA"
        return f"The torch here, {release}, was built {kind}."

    @property
    def library_variable(self) -> str:
        """The name of the variable by which native libraries are found."""
        return "PATH" if self.system == "Windows" else "LD_LIBRARY_PATH"

    def other_cudnn(self) -> str | None:
        """A sentence, if the first cuDNN on the library path is not one that comes with torch."""
        folders = self.environ.get(self.library_variable, "").split(";" if self.system == "Windows" else ":")
        for position, folder in enumerate(folders, 1):
            if major := _cudnn_in(folder):
                if _BUNDLED.search(os.path.realpath(folder)):
                    return None
                return (
                    f"Entry {position} of {self.library_variable} here holds a cuDNN {major} "
                    "from outside torch's own packages."
                )
        return None


def _cudnn_in(folder: str) -> str | None:
    try:
        names = sorted(os.listdir(folder))
    except (OSError, ValueError):
        return None
    return next((found[1] or found[2] for name in names if (found := _CUDNN.match(name))), None)
