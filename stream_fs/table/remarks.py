"""What a reader of an update should know about the table."""

from collections.abc import Container, Iterator, Sequence

from stream_fs.messages.settings import Settings


def remarks(
    settings: Settings, named: Container[str], with_stray_text: Sequence[str], has_stray_labels: bool
) -> Iterator[str]:
    if has_stray_labels:
        yield "the labels are numbers, so rows with text for a label count as unlabelled"
    for name in with_stray_text:
        yield f"column {name!r} holds numbers, so its cells of text count as missing"
    wanted = dict.fromkeys(settings.costs or (), "given a cost") | dict.fromkeys(
        settings.keep or (), "to be kept"
    )
    for name, purpose in (wanted | {name: f"the {role}" for name, role in settings.roles.items()}).items():
        if name not in named:
            yield f"column {name!r} is {purpose}, but no row has named it"
    if settings.wait is not None and settings.window is None:
        yield "there is no window, so rows wait for their labels for ever, whatever `wait` says"


def sparse_remark(settings: Settings) -> str:
    if settings.is_published:
        return "some columns are sparse, and left out until the table has room for them"
    return "some columns are sparse, and left out until more rows name them or they tell of the label"
