"""What the names in a list's header row say its columns hold."""

import re
from collections.abc import Sequence

SEXES = {"m": "m", "male": "m", "f": "f", "female": "f"}

_ID = r"(id|name|file|path|wav|audio|utt(erance)?|seg(ment)?|rec(ording)?|speaker|spk)*s?\d?"
_ROLES = {  # the first match counts
    "impostor": r"(is)?(impost[oe]r|nontarget|different)(trial|speaker)?",
    "label": r"(\w*label|key|(target|trial)?type|(ground)?truth|(is)?(target|genuine|match|same(speaker)?))",
    "score": r"\w*(score|llr)s?\d*|similarity",
    "id": r"id|name",
    "model": r"(model|enrol+(ment|ed)?|ref(erence)?|target|claimed)" + _ID,
    "test": r"(test|probe|trial(?!id))" + _ID,
    "speaker": r"(speaker|spk)" + _ID,
    "utterance": r"(utt(erance)?|seg(ment)?)" + _ID,
    "recording": r"rec(o|ording)?" + _ID,
    "path": r"(path|file|wav|audio)" + _ID,
    "session": r"session" + _ID,
    "sex": r"sex|gender|m\|f",
    "start": r"(start|begin|offset)(time|s|secs?|seconds)?",
    "end": r"(end|stop)(time|s|secs?|seconds)?",
    "duration": r"(dur(ation)?|length)(s|secs?|seconds)?",
    "side": r"side",
    "channel": r"channel",
    "condition": r"condition",
}
AUDIO = {"utterance", "recording", "path"}

# The roles that may head each column of a list that is read by position, by the word for it in the list's form.
_HEADS = {
    "id": {"id", "model", "test", "speaker", *AUDIO},
    "utterance": {"id", "utterance"},
    "recording": {"id", *AUDIO},
    "speaker": {"id", "speaker", "model", "label"},
    "model": {"id", "speaker", "model"},
    "path": {"path", "recording"},
    "end": {"end", "duration"},
    "channel": {"channel", "side"},
    "session": {"session", "recording"},
    "start": {"start"},
    "sex": {"sex"},
}


def plain(name: str) -> str:
    return re.sub(r"""[\s_"'.()\[\]-]""", "", name.lower())


def role(name: str) -> str:
    """Empty for a name that is not a usual one."""
    name = plain(name)
    return next((own for own, pattern in _ROLES.items() if len(name) < 40 and re.fullmatch(pattern, name)), "")


def is_number(text: str) -> bool:
    return bool(re.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?", text))


def holds(form: str, fields: list[str]) -> bool:
    """Whether the fields can be what `form` says, going by those whose kind shows."""
    checks = {"sex": lambda text: text.lower() in SEXES, "start": is_number, "end": is_number}
    return all(checks.get(role(word), bool)(text) for word, text in zip(form.split(), fields))


def heads(form: str, names: Sequence[str]) -> bool:
    """Whether `names` announce the columns of `form`, in its order."""
    return all(role(name) in _HEADS.get(role(word), {role(name)}) for word, name in zip(form.split(), names))


def has_extra(form: str, names: Sequence[str]) -> bool:
    """Whether they announce further columns, which would be misread. A form may end in `recording...` or `...`."""
    words = form.split()
    if "..." not in form:
        return len(names) > len(words)
    return not all(heads(words[-1], [name]) for name in names[len(words) :])


def could_head(form: str, names: Sequence[str]) -> bool:
    """Whether they name its first two columns, in any order."""
    known = list(filter(role, names))[:20]
    return any(heads(form, (a, b)) for i, a in enumerate(known) for b in known[:i] + known[i + 1 :])


def trial_sides(names: Sequence[str]) -> tuple[int, int] | None:
    """The columns of the model and the test, if the names leave no doubt."""
    roles = list(map(role, names))

    def columns(*choices: set[str]) -> list[int]:
        return next(filter(None, ([i for i, own in enumerate(roles) if own in choice] for choice in choices)), [])

    named = columns({"model", "test", "speaker", *AUDIO})
    if len(named) < 2:  # beside two named sides, `id` is a row's own
        named = columns({"model", "test", "speaker", "id", *AUDIO})
    if len(named) == 2:
        first, second = named
        rank = {"model": 0, "speaker": 1, "test": 3}
        return (second, first) if rank.get(roles[first], 2) > rank.get(roles[second], 2) else (first, second)
    models, tests = columns({"model"}, {"speaker"}), columns({"test"}, AUDIO)
    if not models and len(tests) == 2:  # two files, whatever else is said of them
        return tests[0], tests[1]
    return (models[0], tests[0]) if len(models) == len(tests) == 1 else None
