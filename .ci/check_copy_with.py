"""A mypy plugin that checks the arguments of `copy_with` against the fields of the model."""

from collections.abc import Callable

from mypy.expandtype import expand_type_by_instance
from mypy.maptype import map_instance_to_supertype
from mypy.nodes import ARG_NAMED_OPT, Var
from mypy.plugin import MethodSigContext, Plugin
from mypy.types import FunctionLike, Instance, TypeVarType, get_proper_type

FROZEN = "durable_debate.models.frozen.Frozen"


class CheckCopyWith(Plugin):
    def get_method_signature_hook(
        self, fullname: str
    ) -> Callable[[MethodSigContext], FunctionLike] | None:
        return with_the_fields if fullname.endswith(".copy_with") else None


def with_the_fields(call: MethodSigContext) -> FunctionLike:
    """Returns a signature with one optional keyword for each of the model's fields."""
    model = get_proper_type(call.type)
    while isinstance(model, TypeVarType):
        model = get_proper_type(model.upper_bound)
    if not isinstance(model, Instance) or not model.type.has_base(FROZEN):
        return call.default_signature
    fields = {
        name: expand_type_by_instance(symbol.node.type, map_instance_to_supertype(model, owner))
        for owner in reversed(model.type.mro)
        if owner.has_base(FROZEN)
        for name, symbol in owner.names.items()
        if isinstance(symbol.node, Var) and symbol.node.type and not symbol.node.is_classvar
        if not name.startswith("_")
    }
    return call.default_signature.copy_modified(
        arg_names=list(fields),
        arg_types=list(fields.values()),
        arg_kinds=[ARG_NAMED_OPT] * len(fields),
    )


def plugin(version: str) -> type[Plugin]:
    return CheckCopyWith
