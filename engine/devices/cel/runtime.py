"""The one door to cel-expr-python, which is large, and so is loaded with the first selector."""

import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from reckon.engine.devices.cel.library import FUNCTIONS

Program = Callable[[Mapping[str, object]], bool | str]
"""From the value of `device` to the verdict, or to what went wrong."""

_EXTENSIONS = (
    "bindings",
    "lists",
    "optional",
    "regex",
    "sets",
    "strings",
    "two-var-comprehensions",
)
_UNDECLARED = re.compile(r"undeclared reference to '([^']*)'")
_NOISE = re.compile(r"^([A-Z_]+: )+(<input>:[-\d]+:[-\d]+: )?| \[[A-Z_]+\]$")


def compile_program(source: str) -> Program:
    """Raises `ValueError` if the expression does not compile."""
    # The binding cannot return every type, so only a bool or an error is let out.
    compiled = _compile(f"({source}) ? true : false")

    def run(device: Mapping[str, object]) -> bool | str:
        try:
            value = compiled.eval(data={"device": device}).value()
        except RuntimeError as error:  # Past the runtime's budget of iterations.
            return _tidy(str(error))
        return value if isinstance(value, bool) else _tidy(value)

    return run


def _compile(source: str, checked: bool = True) -> Any:
    try:
        return _environment().compile(source, disable_check=not checked)
    except RuntimeError as error:
        if unknown := _UNDECLARED.search(str(error)):
            raise ValueError(f"{unknown[1]} is not defined in Reckon's CEL") from None
        if checked:  # This checker refuses some of what Kubernetes' allows, such as `1 < 1.5`.
            return _compile(source, checked=False)
        raise ValueError(_tidy(str(error))) from None


def _tidy(message: str) -> str:
    if "<ternary_condition>" in message:
        return "a condition is not true or false"
    return _NOISE.sub("", message.partition("\n")[0])[:200]


@cache
def _environment() -> Any:
    from cel_expr_python import cel

    overloads: dict[str, list[Any]] = {}
    for signature, function in FUNCTIONS.items():
        name, *parameters, result = re.findall(r"\w+", signature)
        overloads.setdefault(name, []).append(
            cel.Overload(
                re.sub(r"\W", "_", signature),
                return_type=getattr(cel.Type, result.upper()),
                parameters=[getattr(cel.Type, each.upper()) for each in parameters],
                is_member=signature.startswith("."),
                impl=function,
            )
        )
    functions = [cel.FunctionDecl(name, found) for name, found in overloads.items()]
    config = "extensions:\n" + "".join(f"- name: {name}\n" for name in _EXTENSIONS)
    return cel.NewEnv(
        config=cel.NewEnvConfigFromYaml(config),
        variables={"device": cel.Type.Map(cel.Type.STRING, cel.Type.DYN)},
        extensions=[cel.CelExtension("kubernetes", functions)],
    )
