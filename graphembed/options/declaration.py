"""An option is declared once, as a field. Its keyword, default, limits, help and flag follow from that."""

import difflib
import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import cache, wraps
from typing import (
    Any,
    ClassVar,
    Concatenate,
    NamedTuple,
    Optional,
    ParamSpec,
    Protocol,
    Self,
    TypeVar,
    dataclass_transform,
    get_args,
    overload,
)

from walks.support.errors import InputError, check_count, check_number

P = ParamSpec("P")
R = TypeVar("R")
G = TypeVar("G", bound="Options")
G_co = TypeVar("G_co", covariant=True)


class Option(NamedTuple):
    name: str
    default: Any
    annotation: Any
    heading: str  # in --help
    help: str = ""
    shown: Any = None  # what help says of the default, where the value itself would not tell
    within: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()  # on the command line
    flags: tuple[str, ...] | None = None  # by default, the name with dashes; empty if only Python has it
    metavar: str | None = None
    multiple: bool = False  # the flag may be repeated
    bare: Any = None  # the value of the flag alone, if its text may be left out
    off_flag: tuple[str, str] | None = None  # another flag, which gives False, and its help
    names_file: bool = False  # which the output must not overwrite

    @property
    def kind(self) -> type:
        """What the command line turns its text into."""
        kinds = get_args(self.annotation) or (self.annotation,)
        return next((kind for kind in (str, bool, float, int) if kind in kinds), str)


def option(help: str | None = None, *, default: Any = None, **details: Any) -> Any:
    """A field of `Options`, with any of `Option`'s details. One that is declared again keeps those it leaves out."""
    return field(default=default, metadata=details if help is None else {"help": help, **details})


@dataclass_transform(kw_only_default=True, frozen_default=True)
class Options:
    """Subclasses are frozen dataclasses. A recipe's options inherit from the groups that it takes.

    A subclass with `unset=True` has None for every default, for a caller that gets its defaults elsewhere.
    """

    heading: ClassVar[str] = "Options"  # of the fields that a class declares first
    common: ClassVar[tuple[str, ...]] = ()  # help lists these first
    hidden: ClassVar[tuple[str, ...]] = ()  # accepted, but of no use here

    def __init_subclass__(cls, unset: bool = False) -> None:
        for base in cls.__mro__[:0:-1] if unset else ():
            for name, inherited in getattr(base, "__dataclass_fields__", {}).items():
                if inherited in fields(base) and name not in cls.__dict__:
                    cls.__annotations__[name] = Optional[inherited.type]  # noqa: UP045 (the type may be Any)
                    setattr(cls, name, option(shown=None))
        dataclass(frozen=True, kw_only=True, eq=False)(cls)

    def __post_init__(self) -> None:
        for each in declared(type(self)):
            value = getattr(self, each.name)
            if each.within and (value is not None or each.default is not None):
                check = check_count if each.kind is int else check_number
                check(each.name, value, *each.within)  # type: ignore[arg-type]

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Self:
        """None stands for an option's default."""
        known = cls.names()
        for name in keywords.keys() - set(known):
            close = difflib.get_close_matches(name, known, 1, 0.5)
            hint = f"did you mean {close[0]!r}?" if close else f"try {known}"
            raise InputError(f"unknown option {name!r}; {hint}")
        return cls(**{name: value for name, value in keywords.items() if value is not None})

    @classmethod
    def names(cls) -> list[str]:
        return [each.name for each in declared(cls)]

    def keywords(self, group: type["Options"], *, without: type["Options"] | None = None) -> dict[str, Any]:
        """The values of a group's options, but for those that are None."""
        names = (name for name in group.names() if without is None or name not in without.names())
        values = {name: getattr(self, name, None) for name in names}
        return {name: value for name, value in values.items() if value is not None}

    def part(self, group: type[G], **chosen: Any) -> G:
        """One group of these options. `chosen` has values for those that are None."""
        return group.of(chosen | self.keywords(group))

    def files(self) -> list[Any]:
        return [getattr(self, each.name) for each in declared(type(self)) if each.names_file]


def _declared(group: Any) -> list[Option]:
    """A group's options: the common ones, then each heading's in the order that the group inherits them."""
    found: dict[str, Option] = {}
    for base in reversed(group.__mro__):
        for name in inspect.get_annotations(base).keys() & {each.name for each in fields(group)}:
            own = base.__dataclass_fields__[name]
            now = group.__dataclass_fields__[name]
            heading = Options.heading if "common" in vars(base) else base.heading
            found[name] = found.get(name, Option(name, now.default, now.type, heading))._replace(**own.metadata)
    first = {name: base for base in group.__mro__ for name in inspect.get_annotations(base)}
    rest = sorted((each.name for each in fields(group)), key=lambda name: group.__mro__.index(first[name]))
    common = [found[name]._replace(heading=Options.heading) for name in group.common]
    return common + [found[name] for name in rest if name not in group.common]


declared: Callable[[Any], list[Option]] = cache(_declared)


class _Decorator(Protocol[P, G_co]):
    @overload
    def __call__(self, function: Callable[[Any, G_co], R], /) -> Callable[Concatenate[Any, P], R]: ...
    @overload
    def __call__(self, function: Callable[[Any, Any, G_co], R], /) -> Callable[Concatenate[Any, Any, P], R]: ...
    @overload
    def __call__(
        self, function: Callable[[Any, Any, Any, G_co], R], /
    ) -> Callable[Concatenate[Any, Any, Any, P], R]: ...


def takes(group: Callable[P, G]) -> _Decorator[P, G]:
    """Turn a function's last parameter, `options`, into the group's keywords: for callers, `help` and editors."""

    def decorate(function: Any) -> Any:
        signature = inspect.signature(function)
        data = list(signature.parameters.values())[:-1]

        @wraps(function)
        def call(*arguments: Any, **keywords: Any) -> Any:
            named = {each.name: keywords.pop(each.name) for each in data if each.name in keywords}
            return function(*arguments, **named, options=group.of(keywords))  # type: ignore[attr-defined]

        options = [each for each in declared(group) if each.name not in group.hidden]  # type: ignore[attr-defined]
        call.__signature__ = signature.replace(parameters=[*data, *map(_parameter, options)])  # type: ignore[attr-defined]
        call.__doc__ = f"{inspect.getdoc(function)}\n\n{_listing(options)}"
        return call

    return decorate


def _parameter(each: Option) -> inspect.Parameter:
    return inspect.Parameter(
        each.name, inspect.Parameter.KEYWORD_ONLY, default=each.default, annotation=each.annotation
    )


def _listing(options: Iterable[Option]) -> str:
    lines = (f"{each.name}: {each.help}" + (f" By default: {each.shown}." if each.shown else "") for each in options)
    return "\n".join(lines)
