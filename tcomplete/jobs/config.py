"""Settings from defaults, then a TOML file, then flags."""

import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec

from tcomplete.axes import resolve_axes
from tcomplete.damages import Spec
from tcomplete.errors import UsageError, unknown
from tcomplete.jobs.job import DAMAGE, Settings
from tcomplete.methods import find
from tcomplete.solver import Method

S = TypeVar("S", bound=msgspec.Struct)

_PACKAGE = Path(__file__).parents[1]
PRESET_FOLDERS = (_PACKAGE / "configs", _PACKAGE.parent / "configs")
"""In a wheel, and in a checkout."""


class Config(msgspec.Struct):
    version: Literal[1] = 1
    method: str = "auto"
    seed: Annotated[int, msgspec.Meta(ge=0)] = 0
    axes: str | None = None
    damage: tuple[str, ...] | str = ()
    options: dict[str, Any] = {}


def presets() -> dict[str, Path]:
    folder = next((folder for folder in PRESET_FOLDERS if folder.is_dir()), PRESET_FOLDERS[0])
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def read_toml(name: str) -> dict[str, Any]:
    """A TOML file, or the preset of that name."""
    path = Path(name) if Path(name).is_file() else presets().get(name.removesuffix(".toml"))
    if path is None:
        raise UsageError(f"no config file or preset is named {name}; give a TOML file or one of {', '.join(presets())}")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise UsageError(f"{name} is not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{name} is not valid TOML: {error}; correct that line") from None


def read_as(kind: type[S], name: str, cure: Callable[[str], str]) -> S:
    """The same, checked against the keys and types of `kind`. `cure` of an unknown key ends its error."""
    table = read_toml(name)
    for key in table:
        if key not in kind.__struct_fields__:
            raise UsageError(f"{name}: {unknown('key', key, kind.__struct_fields__)}{cure(key)}")
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        raise UsageError(f"{name}: {error}; correct that value") from None


def read_config(name: str) -> Config:
    return read_as(Config, name, lambda key: "; method options go in [options]")


def settings_from(task: str, config: str | None, options: dict[str, Any], **flags: Any) -> Settings:
    """Checked settings. A flag that is None or empty was not given."""
    file = read_config(config) if config else Config()
    values = {"method": file.method, "seed": file.seed, "axes": file.axes, "damage": file.damage}
    values |= {key: value for key, value in flags.items() if value is not None and value != ()}
    specs: Any = values.pop("damage")
    damage = tuple(str(Spec.parse(spec)) for spec in ([specs] if isinstance(specs, str) else specs))
    options = {key.replace("-", "_"): value for key, value in (*file.options.items(), *options.items())}
    settings = Settings(task=task, options=options, damage=damage, **values)  # type: ignore[arg-type]
    if settings.axes is not None:
        resolve_axes((1,) * max(len(settings.axes), 2), settings.axes)
    if task != DAMAGE:
        method_of(settings)
    return settings


def method_of(settings: Settings) -> Method:
    return find(settings.task, settings.method).configured(settings.options)
