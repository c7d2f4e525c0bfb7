"""The methods that a database may have. To classify by the default takes none of the others."""

from spamnb._model.method import Method
from spamnb._model.plain.methods import Scheme1, Textbook
from spamnb._model.weighted import DEFAULT

METHODS = Scheme1(), Textbook(), DEFAULT  # each at the place of its number
NEWEST: dict[str, Method] = {method.name: method for method in METHODS}  # for a new database
NAMES = tuple(NEWEST)


def find_method(name: object, scheme: object) -> Method | None:
    return next((m for m in METHODS if (m.name, m.scheme) == (name, scheme)), None)
