"""Every method and every stored type, by name. Modules are imported on use."""

from importlib import import_module
from typing import Any

# train-expansion KIND: a function from options to an untrained expansion.
EXPANSIONS = {
    "glds": "spkv.kernels.glds:start",
    "fsns": "spkv.kernels.fsns:start",
    "fsms": "spkv.kernels.fsns:start_centred",
    "supervector": "spkv.kernels.supervector:start",
    "fisher": "spkv.kernels.fisher:start",
    "ivector": "spkv.kernels.ivector:start",
}

VECTOR_KERNELS = ("linear", "rbf", "poly", "cauchy", "laplace")

# train-svm --kernel: the kind of archive taken, and a function from impostors and options to an Enroller.
SVM_KERNELS = {
    **dict.fromkeys(VECTOR_KERNELS, ("vectors", "spkv.svm.speakers:start")),
    "product": ("gmms", "spkv.kernels.product:start"),
    "top": ("features", "spkv.kernels.top:start"),
    "frames": ("features", "spkv.kernels.frames:start"),
}

# train-transform KIND: a function from vectors, speaker numbers and options to a Mapping.
TRANSFORMS = {
    "nap": "spkv.backends.transforms:train_nap",
    "lda": "spkv.backends.transforms:train_lda",
    "wccn": "spkv.backends.transforms:train_wccn",
    "length": "spkv.backends.transforms:train_length",
}

# train-backend KIND: the kind of archive taken, and a function from labelled items to an Enroller.
BACKENDS = {
    "pairs": ("gmms", "spkv.kernels.pairs:train"),
    "plda": ("vectors", "spkv.backends.plda:train"),
    "svm": ("vectors", "spkv.svm.speakers:start"),
}

# The only classes that a file can name, by module. Class and field names are part of the file format.
STORED = {
    "spkv.features.frontend": ("FrontEnd",),
    "spkv.gmm.model": ("Gmm",),
    "spkv.gmm.em": ("Ubm",),
    "spkv.gmm.adapt": ("MapModels",),
    "spkv.kernels.vector": ("VectorKernel",),
    "spkv.kernels.icd": ("Dictionary",),
    "spkv.kernels.glds": ("Glds",),
    "spkv.kernels.fsns": ("Fsns",),
    "spkv.kernels.supervector": ("Supervector",),
    "spkv.kernels.fisher": ("Fisher",),
    "spkv.kernels.ivector": ("Ivector",),
    "spkv.kernels.product": ("ProductKernel",),
    "spkv.kernels.top": ("TopModels",),
    "spkv.kernels.frames": ("FrameModels",),
    "spkv.kernels.pairs": ("PairsSvm",),
    "spkv.svm.speakers": ("SvmTrainer", "LinearModels", "KernelModels"),
    "spkv.backends.transforms": ("Transform",),
    "spkv.backends.cosine": ("Cosine",),
    "spkv.backends.plda": ("Plda",),
    "spkv.scoring.metrics": ("Costs",),
    "spkv.scoring.fusion": ("Fusion",),
    "spkv.scoring.calibration": ("Calibration",),
    "spkv.scoring.familiarity": ("Region",),
    "spkv.deploy.domain": ("Domain", "Familiar", "References"),
    "spkv.deploy.system": ("System", "Branch", "Cohort"),
}


def load(target: str) -> Any:
    module, name = target.split(":")
    return getattr(import_module(module), name)


def stored_type(name: str) -> Any:
    """The class that files call `name`; KeyError if there is none."""
    modules = {stored: module for module, names in STORED.items() for stored in names}
    return load(f"{modules[name]}:{name}")
