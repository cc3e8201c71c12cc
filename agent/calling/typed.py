"""Parameters of richer types, such as `date` or a dataclass. pydantic describes and builds them."""

import inspect
import warnings
from typing import Annotated, Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from agent.calling.converting import ArgumentError, name_of
from agent.calling.plain import written_out
from agent.text import as_json, clip


class Typed:
    """One parameter. Raises TypeError if its type has no form in JSON."""

    def __init__(self, parameter: inspect.Parameter) -> None:
        self._name, default = parameter.name, parameter.default
        hint = Any if parameter.annotation is parameter.empty else parameter.annotation
        if default is parameter.empty:
            self._field = FieldInfo.from_annotation(hint)
        else:
            self._field = FieldInfo.from_annotated_attribute(hint, default)
        self.required = self._field.is_required()
        bounds = [item for item in self._field.metadata if not isinstance(item, str)]
        kind: Any = self._field.annotation
        try:
            with warnings.catch_warnings(action="ignore"):
                self._adapter: TypeAdapter[Any] = TypeAdapter(
                    Annotated[kind, *bounds] if bounds else kind
                )
                self.schema = written_out(self._adapter.json_schema())
        except PydanticUserError as error:
            raise TypeError(str(error)) from None
        texts = [self._field.description, *(t for t in self._field.metadata if isinstance(t, str))]
        if description := next(filter(None, texts), None):
            self.schema["description"] = description
        if not (self.required or self._field.default_factory):
            self.schema["default"] = to_jsonable_python(self._field.default, fallback=str)

    def build(self, args: dict[str, Any]) -> Any:
        """What the function gets, from the JSON values that a model has sent."""
        if self._name not in args:
            return self._field.get_default(call_default_factory=True)
        try:
            return self._adapter.validate_json(as_json(args[self._name]))
        except ValidationError as error:
            fault = error.errors()[0]
            path = (self._name, *fault["loc"])
            raise ArgumentError(f"in {name_of(path)}, {clip(fault['msg'], 300)}", path) from None
